"""What rosbags does not hold: default values, and the fields of services and actions."""

DEFAULTS: dict[tuple[str, str], object] = {
    ("geometry_msgs/msg/Quaternion", "x"): 0.0,
    ("geometry_msgs/msg/Quaternion", "y"): 0.0,
    ("geometry_msgs/msg/Quaternion", "z"): 0.0,
    ("geometry_msgs/msg/Quaternion", "w"): 1.0,
    ("rcl_interfaces/msg/ParameterDescriptor", "read_only"): False,
    ("rcl_interfaces/msg/ParameterDescriptor", "dynamic_typing"): False,
    ("sensor_msgs/msg/NavSatStatus", "status"): -2,
    ("type_description_interfaces/msg/FieldType", "type_id"): 0,
}

_DETAILS = "string type --- TypeDef[] typedefs"
_OUTCOME = "bool successful, string reason"

LAYOUTS = {
    "action_msgs/srv/CancelGoal": (
        "GoalInfo goal_info --- int8 return_code, GoalInfo[] goals_canceling"
    ),
    "example_interfaces/action/Fibonacci": "int32 order --- int32[] sequence --- int32[] sequence",
    "example_interfaces/srv/AddTwoInts": "int64 a, int64 b --- int64 sum",
    "lifecycle_msgs/srv/ChangeState": "Transition transition --- bool success",
    "lifecycle_msgs/srv/GetState": "--- State current_state",
    "rcl_interfaces/srv/DescribeParameters": "string[] names --- ParameterDescriptor[] descriptors",
    "rcl_interfaces/srv/GetParameters": "string[] names --- ParameterValue[] values",
    "rcl_interfaces/srv/GetParameterTypes": "string[] names --- uint8[] types",
    "rcl_interfaces/srv/ListParameters": (
        "string[] prefixes, uint64 depth --- ListParametersResult result"
    ),
    "rcl_interfaces/srv/SetParameters": "Parameter[] parameters --- SetParametersResult[] results",
    "rcl_interfaces/srv/SetParametersAtomically": (
        "Parameter[] parameters --- SetParametersResult result"
    ),
    "std_srvs/srv/Empty": "---",
    "std_srvs/srv/SetBool": "bool data --- bool success, string message",
    "std_srvs/srv/Trigger": "--- bool success, string message",
    "type_description_interfaces/srv/GetTypeDescription": (
        "string type_name, string type_hash, bool include_type_sources true ---"
        "bool successful, string failure_reason, TypeDescription type_description,"
        "TypeSource[] type_sources, KeyValue[] extra_information"
    ),
    "rosbridge_msgs/msg/ConnectedClient": (
        "string ip_address, builtin_interfaces/Time connection_time"
    ),
    "rosbridge_msgs/msg/ConnectedClients": "ConnectedClient[] clients",
    "rosapi_msgs/msg/TypeDef": (
        "string type, string[] fieldnames, string[] fieldtypes, int32[] fieldarraylen,"
        "string[] examples, string[] constnames, string[] constvalues"
    ),
    "rosapi_msgs/srv/ActionFeedbackDetails": _DETAILS,
    "rosapi_msgs/srv/ActionGoalDetails": _DETAILS,
    "rosapi_msgs/srv/ActionResultDetails": _DETAILS,
    "rosapi_msgs/srv/ActionType": "string action --- string type",
    "rosapi_msgs/srv/DeleteParam": f"string name --- {_OUTCOME}",
    "rosapi_msgs/srv/GetActionServers": "--- string[] action_servers",
    "rosapi_msgs/srv/GetParam": f"string name, string default_value --- string value, {_OUTCOME}",
    "rosapi_msgs/srv/GetParamNames": "--- string[] names",
    "rosapi_msgs/srv/GetROSVersion": "--- uint8 version, string distro",
    "rosapi_msgs/srv/GetTime": "--- builtin_interfaces/Time time",
    "rosapi_msgs/srv/HasParam": "string name --- bool exists",
    "rosapi_msgs/srv/Interfaces": "--- string[] interfaces",
    "rosapi_msgs/srv/MessageDetails": _DETAILS,
    "rosapi_msgs/srv/NodeDetails": (
        "string node --- string[] subscribing, string[] publishing, string[] services"
    ),
    "rosapi_msgs/srv/Nodes": "--- string[] nodes",
    "rosapi_msgs/srv/Publishers": "string topic --- string[] publishers",
    "rosapi_msgs/srv/ServiceNode": "string service --- string node",
    "rosapi_msgs/srv/ServiceProviders": "string service --- string[] providers",
    "rosapi_msgs/srv/ServiceRequestDetails": _DETAILS,
    "rosapi_msgs/srv/ServiceResponseDetails": _DETAILS,
    "rosapi_msgs/srv/ServiceType": "string service --- string type",
    "rosapi_msgs/srv/Services": "--- string[] services",
    "rosapi_msgs/srv/ServicesForType": "string type --- string[] services",
    "rosapi_msgs/srv/SetParam": f"string name, string value --- {_OUTCOME}",
    "rosapi_msgs/srv/Subscribers": "string topic --- string[] subscribers",
    "rosapi_msgs/srv/TopicType": "string topic --- string type",
    "rosapi_msgs/srv/Topics": "--- string[] topics, string[] types",
    "rosapi_msgs/srv/TopicsAndRawTypes": (
        "--- string[] topics, string[] types, string[] typedefs_full_text"
    ),
    "rosapi_msgs/srv/TopicsForType": "string type --- string[] topics",
}
