"""An action server, made of the three services and two topics that a real one has."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .cdr import stamp
from .interfaces import Message
from .loop import on_loop, resolve
from .model import LATCHED

if TYPE_CHECKING:
    from .node import Node

ACCEPTED, EXECUTING, CANCELING, SUCCEEDED, CANCELED, ABORTED = range(1, 7)


class Goal:
    def __init__(self, action: Action, uuid: bytes, request: Message) -> None:
        self.uuid = uuid
        self.request = request
        self.status = ACCEPTED
        self.result: Message = {}
        self.info = {"goal_id": {"uuid": uuid}, "stamp": stamp(action.graph.now())}
        self.ended = asyncio.Event()
        self.canceling = asyncio.Event()
        self._action = action

    @property
    def cancel_requested(self) -> bool:
        return self.canceling.is_set()

    def feedback(self, message: Message) -> None:
        self._action.feedback.publish({"goal_id": {"uuid": self.uuid}, "feedback": message})

    async def sleep(self, seconds: float) -> None:
        """Sleeps, but wakes when a cancel is accepted."""
        try:
            await asyncio.wait_for(self.canceling.wait(), seconds)
        except TimeoutError:
            return


class Action:
    """`execute(goal)` gives (status, result). `accept` and `cancel` judge a goal's request.

    A `deaf` server reads a cancel only when its goals have ended.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        type_name: str,
        execute: Callable[[Goal], Any],
        accept: Callable[[Message], bool] = lambda _: True,
        cancel: Callable[[Message], bool] = lambda _: True,
        result_timeout: float = 900,
        deaf: bool = False,
    ) -> None:
        self.graph = node.graph
        self.goals: dict[bytes, Goal] = {}
        self._execute, self._accept, self._may_cancel = execute, accept, cancel
        self._result_timeout = result_timeout
        self._type = type_name
        prefix = f"{name}/_action"
        self._services = [
            node.service(f"{prefix}/send_goal", f"{type_name}_SendGoal", self._send_goal),
            node.service(
                f"{prefix}/cancel_goal",
                "action_msgs/srv/CancelGoal",
                self._cancel_late if deaf else self._cancel,
            ),
            node.service(f"{prefix}/get_result", f"{type_name}_GetResult", self._get_result),
        ]
        self.feedback = node.publisher(f"{prefix}/feedback", f"{type_name}_FeedbackMessage")
        statuses = "action_msgs/msg/GoalStatusArray"
        self.status = node.publisher(f"{prefix}/status", statuses, qos=LATCHED)

    @on_loop
    def send_goal(self, request: Message) -> Goal:
        uuid = os.urandom(16)
        goal = self.graph.decode(
            f"{self._type}_Goal", self.graph.encode(f"{self._type}_Goal", request)
        )
        assert self._send_goal({"goal_id": {"uuid": uuid}, "goal": goal})["accepted"]
        return self.goals[uuid]

    @on_loop
    def cancel_goals(self) -> None:
        """As another client would."""
        everything = {"goal_id": {"uuid": bytes(16)}, "stamp": {"sec": 0, "nanosec": 0}}
        self._cancel({"goal_info": everything})

    def remove(self) -> None:
        for endpoint in [*self._services, self.feedback, self.status]:
            endpoint.remove()

    def _send_goal(self, request: Message) -> Message:
        uuid = bytes(request["goal_id"]["uuid"])
        if uuid in self.goals or not self._accept(request["goal"]):
            return {"accepted": False}
        goal = self.goals[uuid] = Goal(self, uuid, request["goal"])
        self._move(goal, ACCEPTED)
        self._move(goal, EXECUTING)
        self.graph.spawn(self._run(goal))
        return {"accepted": True, "stamp": goal.info["stamp"]}

    async def _run(self, goal: Goal) -> None:
        status, goal.result = await resolve(self._execute(goal))
        self._move(goal, status)
        goal.ended.set()
        await asyncio.sleep(self._result_timeout)
        del self.goals[goal.uuid]

    def _move(self, goal: Goal, status: int) -> None:
        goal.status = status
        statuses = [{"goal_info": g.info, "status": g.status} for g in self.goals.values()]
        self.status.publish({"status_list": statuses})

    async def _get_result(self, request: Message) -> Message:
        goal = self.goals.get(bytes(request["goal_id"]["uuid"]))
        if not goal:
            return {"status": 0}
        await goal.ended.wait()
        return {"status": goal.status, "result": goal.result}

    async def _cancel_late(self, request: Message) -> Message:
        for goal in list(self.goals.values()):
            await goal.ended.wait()
        return self._cancel(request)

    def _cancel(self, request: Message) -> Message:
        def instant(info: Message) -> tuple[int, int]:
            return info["stamp"]["sec"], info["stamp"]["nanosec"]

        uuid, before = bytes(request["goal_info"]["goal_id"]["uuid"]), instant(request["goal_info"])
        running = [goal for goal in self.goals.values() if goal.status < CANCELING]
        if any(uuid) and not any(before):
            if uuid not in self.goals:
                return {"return_code": 2}
            if self.goals[uuid] not in running:
                return {"return_code": 3}
        everything = not any(uuid) and not any(before)
        asked = [g for g in running if everything or g.uuid == uuid or instant(g.info) <= before]
        canceling = [goal for goal in asked if self._may_cancel(goal.request)]
        for goal in canceling:
            self._move(goal, CANCELING)
            goal.canceling.set()
        return {"return_code": 0, "goals_canceling": [goal.info for goal in canceling]}
