"""The parameter requests that end an rclpy node, for the stand-in and for a real one."""

import base64

from .client import Rosgate


def ask_what_ends_rclpy(rosgate: Rosgate, rosbridge: bool) -> None:
    """/lenient allows undeclared parameters, and has gain (1.5), key (bytes) and unset."""
    names = {"names": ["gain", "nothing", "key", "unset", "gain"]}
    result = rosgate.call("call_service", service="/lenient/get_parameter_types", args=names)
    assert list(base64.b64decode(result["values"]["types"])) == [3, 0, 5, 0, 3]
    assert rosgate.call("get_parameters", node="/lenient", names=["nothing"]).is_error
    for leaf in "get_parameters", "describe_parameters":
        unknown = {"names": ["nothing"]}
        assert rosgate.call("call_service", service=f"/lenient/{leaf}", args=unknown)["success"]
    for leaf in "set_parameters", "set_parameters_atomically":
        change = {"parameters": [{"name": "gain", "value": {"type": 10}}]}
        assert rosgate.call("call_service", service=f"/lenient/{leaf}", args=change).is_error
    if rosbridge:
        for leaf, more, key, expected in [
            ("has_param", {}, "exists", False),
            ("get_param", {"default_value": "7"}, "value", "7"),
        ]:
            args = {"name": "/lenient:nothing", **more}
            result = rosgate.call("call_service", service=f"/rosapi/{leaf}", args=args)
            assert result["values"][key] == expected
    assert rosgate.call("get_parameters", node="/lenient")["parameters"]["gain"] == 1.5
