/* Nodes on rclcpp, which answers differently from rclpy. They report events as ros_nodes/ do. */
#include <example_interfaces/action/fibonacci.hpp>
#include <geometry_msgs/msg/twist.hpp>
#include <probe_msgs/msg/tame.hpp>
#include <probe_msgs/srv/lookup.hpp>
#include <rclcpp/rclcpp.hpp>
#include <rclcpp_action/rclcpp_action.hpp>
#include <rclcpp_lifecycle/lifecycle_node.hpp>
#include <std_msgs/msg/string.hpp>

#include <cmath>
#include <iostream>
#include <list>

using namespace std::chrono_literals;
using example_interfaces::action::Fibonacci;
using geometry_msgs::msg::Twist;
using probe_msgs::msg::Tame;
using probe_msgs::srv::Lookup;
using std_msgs::msg::String;
using Goal = rclcpp_action::ServerGoalHandle<Fibonacci>;

enum { STUBBORN_ORDER = 11, DOOMED_ORDER = 13 };

static void report(const std::string &event, const std::string &field = "", double number = 0)
{
    std::cout << R"({"event": ")" << event << '"';
    if (!field.empty())
        std::cout << ", \"" << field << "\": " << number;
    std::cout << '}' << std::endl;
}

class Driver : public rclcpp::Node
{
  public:
    Driver() : Node("driver", "cpp")
    {
        add_parameters();
        add_topics();
        add_service();
        add_action();
        kept.push_back(
            create_wall_timer(500ms, [this] { RCLCPP_WARN(get_logger(), "motor is hot"); }));
    }

  private:
    struct Running {
        std::shared_ptr<Goal> goal;
        std::vector<int32_t> sequence;
    };

    std::vector<std::shared_ptr<void>> kept;
    std::list<Running> running;

    void add_parameters()
    {
        rcl_interfaces::msg::ParameterDescriptor limited, fixed, dynamic;
        limited.floating_point_range.resize(1);
        limited.floating_point_range[0].to_value = 2;
        fixed.read_only = true;
        dynamic.dynamic_typing = true;
        declare_parameter("max_speed", 0.5, limited);
        declare_parameter("serial", "R-001", fixed);
        declare_parameter("anything", rclcpp::ParameterValue(1), dynamic);
        declare_parameter("nothing_yet", rclcpp::ParameterValue(), dynamic);
        declare_parameter("unset", rclcpp::PARAMETER_INTEGER);
        declare_parameter("ceiling", HUGE_VAL);
        declare_parameter("pid.p", 1.5);
        declare_parameter("gains", std::vector{1.0, 0.5});
        declare_parameter("frames", std::vector<std::string>{});
        declare_parameter("key", std::vector<uint8_t>{1, 255});
        declare_parameter("mode", "slow");
        kept.push_back(add_on_set_parameters_callback([](const auto &changes) {
            rcl_interfaces::msg::SetParametersResult result;
            for (const rclcpp::Parameter &change : changes)
                if (change.get_name() == "mode" && change.as_string() == "wild")
                    result.reason = "no such mode";
            result.successful = result.reason.empty();
            return result;
        }));
    }

    void add_topics()
    {
        auto tame = create_publisher<Tame>("tame", rclcpp::SensorDataQoS());
        kept.push_back(create_wall_timer(100ms, [tame] {
            Tame message;
            message.text = "héllo";
            message.longs = {INT64_MIN};
            tame->publish(message);
        }));
        auto latched = create_publisher<String>("latched", rclcpp::QoS(1).transient_local());
        latched->publish(String().set__data("kept"));
        kept.push_back(latched);
        auto echo = create_publisher<Tame>("echo", rclcpp::QoS(1).transient_local());
        kept.push_back(create_subscription<Tame>(
            "tame_in", 10, [echo](const Tame &message) { echo->publish(message); }));
        kept.push_back(create_subscription<Twist>(
            "cmd_vel", 10, [](const Twist &message) { report("speed", "x", message.linear.x); }));
    }

    void add_service()
    {
        auto answer = [](Lookup::Request::SharedPtr request, Lookup::Response::SharedPtr response) {
            response->found = true;
            response->blob.assign(request->key.begin(), request->key.end());
        };
        kept.push_back(create_service<Lookup>("lookup", answer));
    }

    void add_action()
    {
        using rclcpp_action::CancelResponse;
        using rclcpp_action::GoalResponse;
        auto accept = [](const auto &, auto request) {
            return request->order < 0 ? GoalResponse::REJECT : GoalResponse::ACCEPT_AND_EXECUTE;
        };
        auto cancel = [](auto goal) {
            return goal->get_goal()->order == STUBBORN_ORDER ? CancelResponse::REJECT
                                                             : CancelResponse::ACCEPT;
        };
        auto start = [this](auto goal) {
            report("goal_started", "order", goal->get_goal()->order);
            running.push_back({goal, {0, 1}});
        };
        kept.push_back(
            rclcpp_action::create_server<Fibonacci>(this, "fibonacci", accept, cancel, start));
        kept.push_back(create_wall_timer(200ms, [this] { running.remove_if(step); }));
    }

    /* Whether the goal has ended. */
    static bool step(Running &run)
    {
        int order = run.goal->get_goal()->order, count = int(run.sequence.size());
        auto result = std::make_shared<Fibonacci::Result>();
        result->sequence = run.sequence;
        if (run.goal->is_canceling()) {
            run.goal->canceled(result);
            report("goal_canceled", "order", order);
        } else if (order == DOOMED_ORDER && count == 4) {
            run.goal->abort(result);
        } else if (count > order) {
            run.goal->succeed(result);
        } else {
            run.sequence.push_back((run.sequence[count - 1] + run.sequence[count - 2]) % 1000);
            auto feedback = std::make_shared<Fibonacci::Feedback>();
            feedback->sequence = run.sequence;
            run.goal->publish_feedback(feedback);
        }
        return !run.goal->is_active();
    }
};

int main(int argc, char **argv)
{
    rclcpp::init(argc, argv);
    auto driver = std::make_shared<Driver>();

    /* As ros2_control's nodes are: any name can be set, and none need be declared. */
    auto loose = std::make_shared<rclcpp::Node>(
        "loose", "cpp", rclcpp::NodeOptions().allow_undeclared_parameters(true));

    auto managed = std::make_shared<rclcpp_lifecycle::LifecycleNode>("managed", "cpp");
    auto output = managed->create_publisher<String>("managed/output", 10);
    auto timer = managed->create_wall_timer(
        100ms, [output] { output->publish(String().set__data("active")); });
    managed->configure();

    rclcpp::executors::SingleThreadedExecutor executor;
    executor.add_node(driver);
    executor.add_node(loose);
    executor.add_node(managed->get_node_base_interface());
    report("ready");
    executor.spin();
    rclcpp::shutdown();
}
