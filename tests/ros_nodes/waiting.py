"""A pause that leaves the executor free."""

from typing import Any

from rclpy.task import Future


async def sleep(node: Any, seconds: float, group: Any) -> None:
    over = Future(executor=node.executor)
    timer = node.create_timer(
        seconds, lambda: over.done() or over.set_result(True), callback_group=group
    )
    await over
    node.destroy_timer(timer)
