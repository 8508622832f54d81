// Every QoS starts from its default constructor, so that no XML profile can change it.
#include "link/dds/helper/versions.hpp"

#include <arpa/inet.h>
#include <future>
#include <map>

namespace
{

constexpr int64_t MILLISECOND = NANOS_PER_SECOND / 1000;
// A reader of ours that has been cut off can hold up a publisher for this long.
constexpr int64_t LEASE = 5 * NANOS_PER_SECOND;
constexpr uint32_t PARTICIPANTS_PER_PEER = 64;
constexpr const char *DISCOVERY_GROUP = "239.255.0.1", *LOOPBACK = "127.0.0.1";

struct SharedTopic {
    api::Topic *topic = nullptr;
    size_t users = 0;
};

// It is never destroyed, as the library's threads run until the process ends.
struct Library {
    api::DomainParticipant *participant = nullptr;
    api::Publisher *publisher = nullptr;
    api::Subscriber *subscriber = nullptr;
    Discovery discovery;
    std::map<std::string, SharedTopic> topics;
    std::promise<void> start;
    std::shared_future<void> started = start.get_future();
} *library;

Duration duration(int64_t nanos)
{
    return {(int32_t)(nanos / NANOS_PER_SECOND), (uint32_t)(nanos % NANOS_PER_SECOND)};
}

struct LogConsumer : api::LogConsumer {
    void Consume(const api::Log::Entry &entry) override
    {
        helper_on_log(entry.message.c_str());
    }
};

struct Wrapper : net::ChainingTransportDescriptor {
    using ChainingTransportDescriptor::ChainingTransportDescriptor;
    net::TransportInterface *create_transport() const override;
};

struct Transport : SendingTransport {
    Wrapper wrapper;

    explicit Transport(const Wrapper &from) : SendingTransport(from), wrapper(from)
    {
    }

    net::TransportDescriptorInterface *get_configuration() override
    {
        return &wrapper;
    }

    // Cyclone's readers offer multicast, which Wi-Fi loses and many networks block. Version 2.9
    // also fails an assertion when it has chosen that for a reader, and then writes to it alone.
    void select_locators(rtps::LocatorSelector &selector) const override
    {
        for (auto *entry : selector.transport_starts())
            if (!entry->unicast.empty())
                entry->multicast.clear();
        SendingTransport::select_locators(selector);
    }

    void receive(net::TransportReceiverInterface *next, const rtps::octet *packet, uint32_t size,
                 const rtps::Locator_t &local, const rtps::Locator_t &remote) override
    {
        // The library announces itself before it takes packets, and would drop a quick answer.
        library->started.wait_for(std::chrono::seconds(2));
        uint32_t sender;
        std::memcpy(&sender, remote.address + 12, sizeof sender);
        shim_bytes in = helper_on_receive({(const char *)packet, size}, sender);
        if (in.size)
            next->OnDataReceived((const rtps::octet *)in.data, (uint32_t)in.size, local, remote);
    }
};

net::TransportInterface *Wrapper::create_transport() const
{
    return new Transport(*this);
}

rtps::Locator_t locator(uint32_t address, uint16_t port = 0)
{
    rtps::Locator_t out;
    std::memcpy(out.address + 12, &address, sizeof address);
    out.port = port;
    return out;
}

void set_transport(api::DomainParticipantQos &qos, const dds_plan &plan)
{
    auto udp = std::make_shared<net::UDPv4TransportDescriptor>();
    udp->receiveBufferSize = DDS_RECEIVE_BUFFER;
    udp->sendBufferSize = DDS_RECEIVE_BUFFER / 4;
    udp->maxInitialPeersRange = PARTICIPANTS_PER_PEER;
    // A peer whose address cannot be resolved must not hold up packets for the others.
    udp->non_blocking_send = true;
    if (plan.address)
        udp->interfaceWhiteList = {inet_ntoa({plan.address}), LOOPBACK};
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports.push_back(std::make_shared<Wrapper>(udp));
}

void set_discovery(rtps::BuiltinAttributes &builtin, const dds_plan &plan)
{
    auto &discovery = builtin.discovery_config;
    discovery.leaseDuration = duration(LEASE);
    discovery.leaseDuration_announcementperiod = duration(NANOS_PER_SECOND);
    discovery.initial_announcements.count = 8;
    discovery.initial_announcements.period = duration(25 * MILLISECOND);
    discovery.discoveryServer_client_syncperiod = duration(100 * MILLISECOND);
    builtin.readerHistoryMemoryPolicy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
    builtin.writerHistoryMemoryPolicy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
    for (const dds_peer *peer = plan.peers; peer < plan.peers + plan.peer_count; peer++) {
        if (peer->port)
            add_server(discovery, locator(peer->address, peer->port), peer->server_id);
        else
            builtin.initialPeersList.push_back(locator(peer->address));
    }
    if (plan.multicast)
        builtin.initialPeersList.push_back(
            locator(inet_addr(DISCOVERY_GROUP), (uint16_t)(7400 + 250 * plan.domain)));
    else // With a unicast address of its own, the library adds no multicast one.
        builtin.metatrafficUnicastLocatorList.push_back(locator(0));
}

template <typename Qos> Qos common_qos(const dds_frame &how, shim_bytes user_data)
{
    Qos qos;
    qos.reliability().kind =
        how.flags & DDS_RELIABLE ? api::RELIABLE_RELIABILITY_QOS : api::BEST_EFFORT_RELIABILITY_QOS;
    qos.durability().kind = how.flags & DDS_LATCHED ? api::TRANSIENT_LOCAL_DURABILITY_QOS
                                                    : api::VOLATILE_DURABILITY_QOS;
    qos.user_data().data_vec({user_data.data, user_data.data + user_data.size});
    qos.endpoint().history_memory_policy = rtps::DYNAMIC_RESERVE_MEMORY_MODE;
    qos.data_sharing().off();
    // 0 is no limit. Samples are taken as they come, and the sandbox bounds the process's memory.
    auto &limits = qos.resource_limits();
    limits.max_samples = limits.max_instances = limits.max_samples_per_instance = 0;
    limits.allocated_samples = 1;
    return qos;
}

api::DataWriterQos writer_qos(const dds_frame &how, shim_bytes user_data)
{
    auto qos = common_qos<api::DataWriterQos>(how, user_data);
    qos.history().kind = api::KEEP_LAST_HISTORY_QOS;
    qos.history().depth = 1;
    // This suits every reader, and is the only way to have a heartbeat sent on demand.
    qos.liveliness().kind = api::MANUAL_BY_TOPIC_LIVELINESS_QOS;
    if (how.number)
        qos.deadline().period = duration(how.number);
    if (how.time) {
        qos.liveliness().lease_duration = duration(how.time);
        qos.liveliness().announcement_period = duration(how.time / 2);
    }
    set_delays(qos.reliable_writer_qos().times, duration(20 * MILLISECOND), duration(MILLISECOND));
    return qos;
}

api::DataReaderQos reader_qos(const dds_frame &how, shim_bytes user_data)
{
    auto qos = common_qos<api::DataReaderQos>(how, user_data);
    qos.history().kind = api::KEEP_ALL_HISTORY_QOS;
    set_delays(qos.reliable_reader_qos().times, duration(10 * MILLISECOND), duration(MILLISECOND));
    return qos;
}

} // namespace

struct shim_end : api::DataReaderListener {
    std::string topic;
    api::DataWriter *writer = nullptr;
    api::DataReader *reader = nullptr;
    void *context = nullptr;

    void on_data_available(api::DataReader *from) override
    {
        std::string bytes;
        for (api::SampleInfo about; succeeded(from->take_next_sample(&bytes, &about));) {
            dds_frame f{};
            f.kind = DDS_SAMPLE;
            f.peer = from_library(about.sample_identity.writer_guid());
            f.number = (int64_t)about.sample_identity.sequence_number().to64long();
            f.time = about.source_timestamp.to_ns();
            const auto &request = about.related_sample_identity;
            if (about.valid_data)
                helper_on_sample(context, f, {bytes.data(), bytes.size()},
                                 from_library(request.writer_guid()),
                                 (int64_t)request.sequence_number().to64long());
        }
    }
};

bool shim_start(const dds_plan *plan, guid *self)
{
    api::Log::ClearConsumers();
    api::Log::RegisterConsumer(std::make_unique<LogConsumer>());
    library = new Library;
    api::DomainParticipantQos qos;
    qos.name("rosgate");
    qos.user_data().data_vec({plan->user_data, plan->user_data + std::strlen(plan->user_data)});
    set_transport(qos, *plan);
    set_discovery(qos.wire_protocol().builtin, *plan);
    auto *participant = api::DomainParticipantFactory::get_instance()->create_participant(
        plan->domain, qos, &library->discovery, api::StatusMask::none());
    if (!participant)
        return false;
    api::PublisherQos writers;
    api::SubscriberQos readers;
    writers.entity_factory().autoenable_created_entities = false;
    readers.entity_factory().autoenable_created_entities = false;
    library->participant = participant;
    library->publisher = participant->create_publisher(writers);
    library->subscriber = participant->create_subscriber(readers);
    *self = from_library(participant->guid());
    library->start.set_value();
    return library->publisher && library->subscriber;
}

void shim_stop(void)
{
    if (!library || !library->participant)
        return;
    library->participant->delete_contained_entities();
    api::DomainParticipantFactory::get_instance()->delete_participant(library->participant);
}

shim_end *shim_open(const dds_frame *how, const char *topic, const char *type, shim_bytes user_data,
                    void *context, guid *id)
{
    // The library allows a name one type, but a ROS topic can have several. It tells names apart
    // by the whole string, and announces only what comes before a NUL.
    bool keyed = how->flags & DDS_KEYED;
    std::string type_name = keyed ? std::string(type) + '\0' + "keyed" : type;
    auto end = std::make_unique<shim_end>();
    end->topic = std::string(topic) + '\0' + type_name;
    end->context = context;
    if (library->participant->find_type(type_name).empty())
        library->participant->register_type(api::TypeSupport(new RawType(type, keyed)), type_name);
    SharedTopic &shared = library->topics[end->topic];
    if (!shared.topic)
        shared.topic = library->participant->create_topic(end->topic, type_name, api::TopicQos());
    if (shared.topic && (how->flags & DDS_WRITER))
        end->writer =
            library->publisher->create_datawriter(shared.topic, writer_qos(*how, user_data));
    else if (shared.topic)
        end->reader =
            library->subscriber->create_datareader(shared.topic, reader_qos(*how, user_data),
                                                   end.get(), api::StatusMask::data_available());
    if (!end->writer && !end->reader)
        return nullptr;
    shared.users++;
    *id = from_library(end->writer ? end->writer->guid() : end->reader->guid());
    return end.release();
}

bool shim_enable(shim_end *end)
{
    return succeeded(end->writer ? end->writer->enable() : end->reader->enable());
}

void shim_close(shim_end *end)
{
    if (end->writer)
        library->publisher->delete_datawriter(end->writer);
    else
        library->subscriber->delete_datareader(end->reader);
    SharedTopic &shared = library->topics[end->topic];
    if (--shared.users == 0) {
        library->participant->delete_topic(shared.topic);
        library->topics.erase(end->topic);
    }
    delete end;
}

bool shim_write(shim_end *end, shim_bytes bytes, const guid *reply_to)
{
    std::string sample(bytes.data, bytes.size);
    rtps::WriteParams identity;
    if (reply_to) {
        rtps::GUID_t &reader = identity.related_sample_identity().writer_guid();
        std::memcpy(reader.guidPrefix.value, reply_to->bytes, GUID_PREFIX_SIZE);
        std::memcpy(reader.entityId.value, reply_to->bytes + GUID_PREFIX_SIZE, 4);
    }
    return succeeded(end->writer->write(&sample, identity));
}

void shim_withdraw(shim_end *end)
{
    size_t removed;
    end->writer->clear_history(&removed);
}

void shim_heartbeat(shim_end *end)
{
    end->writer->assert_liveliness();
}
