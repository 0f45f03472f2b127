// The transport as UCT's public API shows it.
#include <gtest/gtest.h>
#include <poll.h>

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <thread>

#include "protocol/peer/iface.h"
#include "test/sim/nic.h"
#include "test/sim/support.h"
#include "uct/component.h"
#include "uct/memory_domain.h"

namespace roceway::uct {
namespace {

using sim::Data;
using sim::pattern;

// A worker with one interface, and a record of the interface's callbacks.
struct Process {
  explicit Process(uct_md_h domain) : iface{component(), protocol::OwnedDomain{domain}} {
    const auto on_message = [](void* self, void* data, std::size_t size, unsigned /*flags*/) {
      auto& process = *static_cast<Process*>(self);
      EXPECT_EQ(std::this_thread::get_id(), process.thread);
      const auto* const start = static_cast<std::byte*>(data);
      process.messages.emplace_back(start, start + size);
      return UCS_OK;
    };
    const auto on_error = [](void* self, uct_ep_h endpoint, ucs_status_t status) {
      EXPECT_EQ(status, UCS_ERR_ENDPOINT_TIMEOUT);
      static_cast<Process*>(self)->failed.push_back(endpoint);
      return UCS_OK;
    };
    EXPECT_TRUE(iface.open(worker.get(), kTransportName, {on_message, on_error, this}));
  }
  explicit Process(sim::Host& host) : Process{open_owned_domain(host.environment())} {
    host.step = [this] { return progress(worker.get()) != 0; };
    host.add_wakeups = [this](Wakeups& wakeups) { add_wakeups(iface.domain(), wakeups); };
  }

  static ucs_async_context_t* make_context() {
    ucs_async_context_t* context = nullptr;
    EXPECT_EQ(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &context), UCS_OK);
    return context;
  }
  static uct_worker_h make_worker(ucs_async_context_t* context) {
    uct_worker_h made = nullptr;
    EXPECT_EQ(uct_worker_create(context, UCS_THREAD_MODE_SINGLE, &made), UCS_OK);
    return made;
  }

  std::thread::id thread = std::this_thread::get_id();
  std::vector<Data> messages;
  std::vector<uct_ep_h> failed;
  Owned<ucs_async_context_t*, ucs_async_context_destroy> async{make_context()};
  Owned<uct_worker_h, uct_worker_destroy> worker{make_worker(async.get())};
  protocol::Iface iface;
};

struct Region {
  Region(const Process& owner, Data bytes) : domain{owner.iface.domain()}, data{std::move(bytes)} {
    uct_md_attr_t attributes{};
    EXPECT_EQ(uct_md_query(domain, &attributes), UCS_OK);
    Data packed(attributes.rkey_packed_size);
    EXPECT_EQ(uct_md_mem_reg(domain, data.data(), data.size(), UCT_MD_MEM_ACCESS_ALL, &handle),
              UCS_OK);
    EXPECT_EQ(uct_md_mkey_pack(domain, handle, packed.data()), UCS_OK);
    EXPECT_EQ(uct_rkey_unpack(component(), packed.data(), &key), UCS_OK);
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() {
    uct_rkey_release(component(), &key);
    uct_md_mem_dereg(domain, handle);
  }
  [[nodiscard]] std::uint64_t address() const { return address_of(data.data()); }
  [[nodiscard]] uct_iov_t whole() { return {data.data(), data.size(), handle, 0, 1}; }

  uct_md_h domain;
  Data data;
  uct_mem_h handle = nullptr;
  uct_rkey_bundle_t key{};
};

struct Completion : uct_completion_t {
  explicit Completion(int operations = 1)
      : uct_completion_t{[](uct_completion_t* self) { ++static_cast<Completion*>(self)->calls; },
                         operations, UCS_OK} {}
  int calls = 0;
};

std::size_t pack_data(void* to, void* data) {
  copy_bytes(static_cast<std::byte*>(to), *static_cast<Data*>(data));
  return static_cast<Data*>(data)->size();
}

void unpack_data(void* data, const void* from, std::size_t size) {
  const auto* const start = static_cast<const std::byte*>(from);
  static_cast<Data*>(data)->assign(start, start + size);
}

ucs_status_t send_number(uct_ep_h endpoint, std::uint64_t number) {
  return uct_ep_am_short(endpoint, 0, number, nullptr, 0);
}

struct PendingNumber : uct_pending_req_t {
  PendingNumber(uct_ep_h to, std::uint64_t value)
      : uct_pending_req_t{}, endpoint{to}, number{value} {
    func = [](uct_pending_req_t* request) {
      const auto& self = *static_cast<PendingNumber*>(request);
      return send_number(self.endpoint, self.number);
    };
  }
  uct_ep_h endpoint;
  std::uint64_t number;
};

class Uct : public testing::Test {
 protected:
  [[nodiscard]] bool wait(const Completion& completion) {
    return net.run_until([&] { return completion.calls != 0; }, 10s);
  }
  [[nodiscard]] bool flush() {
    return net.run_until([&] { return uct_iface_flush(a.iface.interface(), 0, nullptr) == UCS_OK; },
                         10s);
  }
  // Sends the numbers from 0 until there is no room, and returns the next.
  std::uint64_t fill() {
    std::uint64_t number = 0;
    while (send_number(ep, number) == UCS_OK) ++number;
    return number;
  }

  sim::Network net{{.faults = sim::kAllFaults, .mtu = 4096}};
  Process a{net.add_host()};
  sim::Host& far_host = net.add_host();
  Process b{far_host};
  protocol::OwnedEndpoint endpoint = a.iface.connect(b.iface.address());
  uct_ep_h ep = endpoint.get();
  const decltype(uct_iface_attr_t::cap)& can = a.iface.attributes().cap;
};

TEST_F(Uct, ClaimsWhatTheseTestsShowAndFitsUcpsAddresses) {
  constexpr std::uint64_t kInterNode = UCS_BIT(54);
  EXPECT_EQ(can.flags,
            kInterNode | UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY |
                UCT_IFACE_FLAG_PUT_SHORT | UCT_IFACE_FLAG_PUT_BCOPY | UCT_IFACE_FLAG_PUT_ZCOPY |
                UCT_IFACE_FLAG_GET_BCOPY | UCT_IFACE_FLAG_GET_ZCOPY | UCT_IFACE_FLAG_ATOMIC_CPU |
                UCT_IFACE_FLAG_PENDING | UCT_IFACE_FLAG_EP_CHECK | UCT_IFACE_FLAG_CB_SYNC |
                UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE);
  EXPECT_LE(a.iface.attributes().device_addr_len, 31U);
  EXPECT_LE(a.iface.attributes().iface_addr_len, 63U);
}

TEST_F(Uct, CarriesActiveMessagesUpToTheSizesThatItClaims) {
  Data small = pattern(can.am.max_short, 1);
  Data large = pattern(can.am.max_bcopy, 2);
  const auto header = Reader{small}.raw<std::uint64_t>();
  const auto rest = static_cast<unsigned>(small.size() - sizeof header);
  const uct_iov_t piece{small.data(), small.size(), nullptr, 0, 1};
  EXPECT_EQ(uct_ep_am_short(ep, 0, header, &small[sizeof header], rest), UCS_OK);
  EXPECT_EQ(uct_ep_am_short(ep, 0, header, large.data(), rest + 1), UCS_ERR_INVALID_PARAM);
  EXPECT_EQ(uct_ep_am_bcopy(ep, 0, pack_data, &large, 0), static_cast<ssize_t>(large.size()));
  EXPECT_EQ(uct_ep_am_short_iov(ep, 0, &piece, 1), UCS_OK);
  ASSERT_TRUE(flush());
  EXPECT_TRUE(b.messages == (std::vector{small, large, small}));
}

TEST_F(Uct, GathersAShortMessageFromAnyNumberOfPieces) {
  Data data = pattern(can.am.max_short + 1, 1);
  std::vector<uct_iov_t> pieces{{data.data(), 8, nullptr, 0, 1},
                                {&data[8], 0, nullptr, 0, 1},
                                {&data[8], 100, nullptr, 0, 1},
                                {&data[108], data.size() - 108, nullptr, 0, 1}};
  EXPECT_EQ(uct_ep_am_short_iov(ep, 0, pieces.data(), pieces.size()), UCS_ERR_INVALID_PARAM);
  data.pop_back();
  --pieces.back().length;
  EXPECT_EQ(uct_ep_am_short_iov(ep, 0, pieces.data(), pieces.size()), UCS_OK);
  ASSERT_TRUE(flush());
  EXPECT_TRUE(b.messages == std::vector<Data>{data});
}

TEST_F(Uct, PutsAndGetsByCopyUpToTheSizesThatItClaims) {
  const Region target{b, Data(can.get.max_bcopy)};
  Data large = pattern(can.put.max_bcopy, 1);
  const Data small = pattern(can.put.max_short, 2);
  Data fetched;
  Completion done;
  EXPECT_EQ(uct_ep_put_bcopy(ep, pack_data, &large, target.address(), target.key.rkey),
            static_cast<ssize_t>(large.size()));
  EXPECT_EQ(uct_ep_put_short(ep, small.data(), small.size(), target.address(), target.key.rkey),
            UCS_OK);
  EXPECT_EQ(uct_ep_get_bcopy(ep, unpack_data, &fetched, target.data.size(), target.address(),
                             target.key.rkey, &done),
            UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  copy_bytes(large.data(), small);
  EXPECT_TRUE(target.data == large && fetched == large);
}

TEST_F(Uct, PutsAndGetsInPlaceUpToTheSizesThatItClaims) {
  Region source{a, pattern(can.put.max_zcopy, 1)};
  const Region target{b, Data(can.put.max_zcopy)};
  Region back{a, Data(can.get.max_zcopy)};
  const uct_iov_t from = source.whole();
  const uct_iov_t to = back.whole();
  Completion done{2};
  EXPECT_EQ(uct_ep_put_zcopy(ep, &from, 1, target.address(), target.key.rkey, &done),
            UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_get_zcopy(ep, &to, 1, target.address(), target.key.rkey, &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_EQ(done.status, UCS_OK);
  EXPECT_EQ(std::memcmp(back.data.data(), source.data.data(), source.data.size()), 0);
}

TEST_F(Uct, TakesPutsAndGetsOfNoBytesWithNoKey) {
  const uct_iov_t nothing{nullptr, 0, nullptr, 0, 1};
  Completion done{2};
  EXPECT_EQ(uct_ep_put_short(ep, nullptr, 0, 0, 0), UCS_OK);
  EXPECT_EQ(uct_ep_put_zcopy(ep, &nothing, 1, 0, UCT_INVALID_RKEY, &done), UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_get_zcopy(ep, &nothing, 1, 0, UCT_INVALID_RKEY, &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_EQ(done.status, UCS_OK);
}

TEST_F(Uct, DoesEveryAtomic) {
  EXPECT_EQ(can.atomic64.fop_flags, UCS_MASK(UCT_ATOMIC_OP_LAST));
  EXPECT_EQ(can.atomic32.fop_flags, UCS_MASK(UCT_ATOMIC_OP_LAST));
  const Region word{b, Data(8)};
  const std::uint64_t at = word.address();
  const uct_rkey_t key = word.key.rkey;
  std::array<std::uint64_t, 3> old{};
  Completion done{3};
  EXPECT_EQ(uct_ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 6, at, key), UCS_OK);
  EXPECT_EQ(uct_ep_atomic32_post(ep, UCT_ATOMIC_OP_XOR, 3, at, key), UCS_OK);
  EXPECT_EQ(uct_ep_atomic64_fetch(ep, UCT_ATOMIC_OP_ADD, 2, &old[0], at, key, &done),
            UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_atomic_cswap64(ep, 7, 40, at, key, &old[1], &done), UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_atomic_cswap64(ep, 7, 50, at, key, &old[2], &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_TRUE(old == (std::array<std::uint64_t, 3>{5, 7, 40}));
  EXPECT_EQ(Reader{word.data}.raw<std::uint64_t>(), 40U);
}

TEST_F(Uct, RunsPendingRequestsInOrderAndLetsNothingOvertakeThem) {
  PendingNumber needless{ep, 0};
  EXPECT_EQ(uct_ep_pending_add(ep, &needless, 0), UCS_ERR_BUSY);
  std::deque<PendingNumber> pending;
  std::uint64_t next = fill();
  while (next < 2000) {
    if (send_number(ep, next) != UCS_OK) {
      ASSERT_EQ(uct_ep_pending_add(ep, &pending.emplace_back(ep, next), 0), UCS_OK);
    }
    if (++next % 20 == 0) net.run_for(50us);
  }
  ASSERT_TRUE(flush());
  ASSERT_EQ(b.messages.size(), next);
  for (std::uint64_t i = 0; i < next; ++i) ASSERT_EQ(Reader{b.messages[i]}.raw<std::uint64_t>(), i);
}

TEST_F(Uct, HandsBackPurgedRequestsUnsent) {
  const std::uint64_t sent = fill();
  PendingNumber pending{ep, sent};
  ASSERT_EQ(uct_ep_pending_add(ep, &pending, 0), UCS_OK);
  EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_ERR_NO_RESOURCE);
  void* purged = nullptr;
  uct_ep_pending_purge(
      ep, [](uct_pending_req_t* request, void* out) { *static_cast<void**>(out) = request; },
      &purged);
  EXPECT_EQ(purged, &pending);
  ASSERT_TRUE(flush());
  EXPECT_EQ(b.messages.size(), sent);
}

TEST_F(Uct, CompletesAFlushOnceAllBeforeItHaveArrived) {
  Completion done;
  EXPECT_EQ(uct_ep_flush(ep, 0, &done), UCS_OK);
  const std::uint64_t sent = fill();
  EXPECT_EQ(uct_ep_flush(ep, 0, &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_EQ(b.messages.size(), sent);
  EXPECT_EQ(uct_ep_flush(ep, 0, &done), UCS_OK);
  EXPECT_EQ(done.calls, 1);
}

TEST_F(Uct, TellsEachEndpointAndOperationOfADeadPeerOnce) {
  const protocol::OwnedEndpoint second = a.iface.connect(b.iface.address());
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  ASSERT_TRUE(flush());
  far_host.state = sim::Host::State::kDead;
  Completion done;
  ASSERT_EQ(send_number(ep, 2), UCS_OK);
  ASSERT_EQ(uct_ep_flush(ep, 0, &done), UCS_INPROGRESS);
  net.run_for(1min);
  EXPECT_TRUE(a.failed == (std::vector{ep, second.get()}));
  EXPECT_EQ(done.calls, 1);
  EXPECT_EQ(done.status, UCS_ERR_ENDPOINT_TIMEOUT);
  EXPECT_EQ(send_number(ep, 3), UCS_ERR_ENDPOINT_TIMEOUT);
  EXPECT_TRUE(last_failure(a.iface.domain()).peer_is_gone);
  EXPECT_TRUE(sim::mentions(last_failure(a.iface.domain()).text, {"h1", "h2", "e0"}));
  EXPECT_FALSE(a.iface.connect(b.iface.address()));
}

TEST_F(Uct, FindsADeadPeerByChecksAlone) {
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  ASSERT_TRUE(flush());
  far_host.state = sim::Host::State::kDead;
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(uct_ep_check(ep, 0, nullptr), UCS_OK);
    net.run_for(1s);
  }
  EXPECT_EQ(a.failed.size(), 1U);
}

TEST_F(Uct, ADestroyedEndpointCallsNothingBackAndItsMessagesStillArrive) {
  const Region target{b, pattern(100, 1)};
  Data fetched;
  Completion done{2};
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  ASSERT_EQ(
      uct_ep_get_bcopy(ep, unpack_data, &fetched, 100, target.address(), target.key.rkey, &done),
      UCS_INPROGRESS);
  ASSERT_EQ(uct_ep_flush(ep, 0, &done), UCS_INPROGRESS);
  endpoint.reset();
  endpoint = a.iface.connect(b.iface.address());
  ASSERT_EQ(send_number(endpoint.get(), 2), UCS_OK);
  ASSERT_TRUE(flush());
  EXPECT_EQ(b.messages.size(), 2U);
  EXPECT_EQ(done.count, 2);
  EXPECT_TRUE(fetched.empty());
}

TEST_F(Uct, ACancelledEndpointRefusesMoreAndIsNotToldOfAFailure) {
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  Completion done;
  EXPECT_EQ(uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, &done), UCS_OK);
  EXPECT_EQ(send_number(ep, 2), UCS_ERR_CANCELED);
  far_host.state = sim::Host::State::kDead;
  net.run_for(1min);
  EXPECT_TRUE(a.failed.empty());
  EXPECT_EQ(uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, &done), UCS_OK);
  EXPECT_EQ(done.calls, 0);
}

// A put, a get and, with NICs, a message from registered memory.
struct Transfers {
  static constexpr std::size_t kSize = 100'000;
  static constexpr std::size_t kMessageSize = 4000;

  Transfers(const Process& near, const Process& far)
      : source{near, data}, target{far, Data(kSize)}, remote{far, data}, back{near, Data(kSize)} {}

  void start(uct_ep_h endpoint, bool sends) {
    const uct_iov_t from = source.whole();
    const uct_iov_t to = back.whole();
    const uct_iov_t message{from.buffer, kMessageSize, from.memh, 0, 1};
    done.count = sends ? 3 : 2;
    EXPECT_EQ(uct_ep_put_zcopy(endpoint, &from, 1, target.address(), target.key.rkey, &done),
              UCS_INPROGRESS);
    EXPECT_EQ(uct_ep_get_zcopy(endpoint, &to, 1, remote.address(), remote.key.rkey, &done),
              UCS_INPROGRESS);
    if (!sends) return;
    EXPECT_EQ(uct_ep_am_zcopy(endpoint, 0, nullptr, 0, &message, 1, 0, &done), UCS_INPROGRESS);
  }
  void reuse_buffers() {
    std::ranges::fill(source.data, std::byte{0xff});
    std::ranges::fill(back.data, std::byte{0xff});
  }

  Data data = Data(kSize, std::byte{1});
  Region source, target, remote, back;
  Completion done;
};

TEST(CancelledUct, LetsGoOfItsMemoryWithoutThePeerAndHarmsNoOtherEndpoint) {
  sim::for_seeds(48, [](std::uint64_t seed) {
    const bool has_nics = (seed & 1) != 0;
    const bool stops = (seed & 2) != 0;
    sim::Network net{{.seed = seed, .faults = {.loss = 0.01}, .mtu = 4096}};
    sim::Host& near_host = has_nics ? sim::add_nic(net.add_host()) : net.add_host();
    sim::Host& far_host = has_nics ? sim::add_nic(net.add_host()) : net.add_host();
    near_host.settings.endpoints = far_host.settings.endpoints =
        std::array{EndpointUse::kAuto, EndpointUse::kRc, EndpointUse::kUd}[seed % 3];
    Process a{near_host};
    Process b{far_host};
    const protocol::OwnedEndpoint doomed = a.iface.connect(b.iface.address());
    const protocol::OwnedEndpoint other = a.iface.connect(b.iface.address());
    Transfers first{a, b}, announced{a, b}, spared{a, b}, last{a, b};
    first.start(doomed.get(), false);
    net.run_for(10ms);
    if (stops) far_host.state = sim::Host::State::kStopped;
    announced.start(doomed.get(), has_nics);
    ASSERT_EQ(send_number(doomed.get(), 1), UCS_OK);
    spared.start(other.get(), false);
    last.start(doomed.get(), has_nics);
    net.run_for(mix(seed) % 100 * 1us);

    Completion cancelled;
    if (uct_ep_flush(doomed.get(), UCT_FLUSH_FLAG_CANCEL, &cancelled) != UCS_OK) {
      ASSERT_TRUE(net.run_until([&] { return cancelled.calls != 0; }, 10ms));
    }
    for (Transfers* const each : {&first, &announced, &last}) {
      EXPECT_EQ(each->done.calls, 1);
      each->reuse_buffers();
    }
    EXPECT_TRUE(!stops || last.done.status == UCS_ERR_CANCELED);
    far_host.state = sim::Host::State::kRunning;
    ASSERT_TRUE(
        net.run_until([&] { return uct_ep_flush(other.get(), 0, nullptr) == UCS_OK; }, 10s));

    EXPECT_EQ(spared.done.status, UCS_OK);
    EXPECT_TRUE(spared.target.data == spared.data && spared.back.data == spared.data);
    EXPECT_TRUE(announced.target.data == announced.data);
    ASSERT_GE(b.messages.size(), has_nics ? 2U : 1U);
    for (const Data& message : b.messages) {
      EXPECT_TRUE(message.size() == 8 || message == Data(Transfers::kMessageSize, std::byte{1}));
    }
    for (const Transfers* const each : {&first, &announced, &last}) {
      EXPECT_EQ(each->done.calls, 1);
      EXPECT_TRUE(each->back.data == each->source.data);
      EXPECT_EQ(std::ranges::count(each->target.data, std::byte{0xff}), 0);
    }
  });
}

uct_md_h open_stock_domain() {
  uct_md_config_t* config = nullptr;
  uct_md_h domain = nullptr;
  EXPECT_EQ(uct_md_config_read(component(), nullptr, nullptr, &config), UCS_OK);
  setenv("ROCEWAY_RAILS", "lo", 1);
  EXPECT_EQ(uct_md_open(component(), kTransportName, config, &domain), UCS_OK);
  unsetenv("ROCEWAY_RAILS");
  uct_config_release(config);
  return domain;
}

TEST(StockUct, MemoryGetsOnlyTheAccessThatIsAskedForFromRelease17On) {
  const Process process{open_stock_domain()};
  Data data(100);
  uct_mem_h handle = nullptr;
  ASSERT_EQ(uct_md_mem_reg(process.iface.domain(), data.data(), data.size(),
                           UCT_MD_MEM_ACCESS_REMOTE_GET, &handle),
            UCS_OK);
  MemoryDomain& domain = MemoryDomain::from(process.iface.domain());
  const auto allows = [&](device::Access access) {
    const MemoryDomain::Guard guard{domain};
    return domain.memory().engine_keys().find(
               static_cast<endpoint::Registration*>(handle)->pack()[0], address_of(data.data()),
               data.size(), access) != nullptr;
  };
  EXPECT_TRUE(allows(device::Access::kRemoteRead));
  EXPECT_EQ(allows(device::Access::kRemoteWrite), domain.tables().release < 17);
  uct_md_mem_dereg(process.iface.domain(), handle);
}

TEST(StockUct, TheKeeperAcknowledgesAndServesButNeverCallsBack) {
  Process a{open_stock_domain()};
  Process b{open_stock_domain()};
  const Region target{b, pattern(20'000, 1)};
  const protocol::OwnedEndpoint endpoint = a.iface.connect(b.iface.address());
  for (std::uint64_t i = 0; i < 10; ++i) ASSERT_EQ(send_number(endpoint.get(), i), UCS_OK);
  Data fetched;
  Completion done;
  ASSERT_EQ(uct_ep_get_bcopy(endpoint.get(), unpack_data, &fetched, target.data.size(),
                             target.address(), target.key.rkey, &done),
            UCS_INPROGRESS);
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(done.calls, 0);
  const auto limit = std::chrono::steady_clock::now() + 20s;
  while (done.calls == 0 && std::chrono::steady_clock::now() < limit) {
    if (progress(a.worker.get()) == 0) std::this_thread::yield();
  }
  EXPECT_TRUE(fetched == target.data);
  EXPECT_TRUE(b.messages.empty());
  progress(b.worker.get());
  EXPECT_EQ(b.messages.size(), 10U);
}

// Polls until `process` is idle, and returns the descriptor on which it may then sleep.
pollfd arm(const Process& process) {
  pollfd events{-1, POLLIN, 0};
  EXPECT_EQ(uct_iface_event_fd_get(process.iface.interface(), &events.fd), UCS_OK);
  while (uct_iface_event_arm(process.iface.interface(), UCT_EVENT_RECV) == UCS_ERR_BUSY) {
    progress(process.worker.get());
  }
  return events;
}

TEST(StockUct, WhatTheKeeperHasTakenStillWakesTheProgram) {
  Process a{open_stock_domain()};
  Process b{open_stock_domain()};
  pollfd events = arm(b);
  EXPECT_EQ(poll(&events, 1, 20), 0);
  const protocol::OwnedEndpoint endpoint = a.iface.connect(b.iface.address());
  ASSERT_EQ(send_number(endpoint.get(), 1), UCS_OK);
  // Only the keeper of b can acknowledge it, and has then emptied the socket.
  while (uct_ep_flush(endpoint.get(), 0, nullptr) != UCS_OK) progress(a.worker.get());
  EXPECT_EQ(poll(&events, 1, 20'000), 1);
  EXPECT_EQ(uct_iface_event_arm(b.iface.interface(), UCT_EVENT_RECV), UCS_ERR_BUSY);
  arm(b);
  EXPECT_EQ(b.messages.size(), 1U);
}

TEST(StockUct, ADestroyedEndpointLetsGoOfItsMemory) {
  Process a{open_stock_domain()};
  Process b{open_stock_domain()};
  Transfers transfers{a, b};
  const protocol::OwnedEndpoint other = a.iface.connect(b.iface.address());
  {
    const MemoryDomain::Guard stopped{MemoryDomain::from(b.iface.domain())};
    const protocol::OwnedEndpoint doomed = a.iface.connect(b.iface.address());
    transfers.start(doomed.get(), false);
    ASSERT_EQ(send_number(doomed.get(), 1), UCS_OK);
  }
  transfers.reuse_buffers();
  while (uct_ep_flush(other.get(), 0, nullptr) != UCS_OK) progress(a.worker.get());
  const MemoryDomain::Guard after_the_keeper{MemoryDomain::from(b.iface.domain())};
  EXPECT_TRUE(transfers.target.data == transfers.data);
  EXPECT_TRUE(transfers.back.data == transfers.source.data);
  EXPECT_EQ(transfers.done.calls, 0);
}

// Has each kind of callback wait for another thread that registers memory, as UCP's lock makes a
// callback do.
class Callbacks {
 public:
  void wait_for_registration(const std::string& kind) {
    if (registered.contains(kind)) return;
    const auto& other = others_.emplace_back(std::async(std::launch::async, [this] {
      const Region region{process, Data(8)};
    }));
    registered[kind] = other.wait_for(10s) == std::future_status::ready;
  }

  Process process{open_stock_domain()};
  std::map<std::string, bool> registered;

 private:
  std::deque<std::future<void>> others_;
};

template <typename Base>
struct Calling : Base {
  Callbacks* callbacks;
};

TEST(StockUct, NoCallbackHoldsUpAnotherThread) {
  Callbacks callbacks;
  Process& process = callbacks.process;
  const auto on_message = [](void* self, void* /*data*/, std::size_t /*size*/, unsigned) {
    static_cast<Callbacks*>(self)->wait_for_registration("message");
    return UCS_OK;
  };
  const auto pack = [](void* /*to*/, void* self) -> std::size_t {
    static_cast<Callbacks*>(self)->wait_for_registration("pack");
    return 0;
  };
  const auto on_purged = [](uct_pending_req_t* /*request*/, void* self) {
    static_cast<Callbacks*>(self)->wait_for_registration("purge");
  };
  Calling<uct_completion_t> done{{nullptr, 1, UCS_OK}, &callbacks};
  done.func = [](uct_completion_t* self) {
    static_cast<decltype(done)*>(self)->callbacks->wait_for_registration("completion");
  };
  Calling<uct_pending_req_t> pending{{}, &callbacks};
  pending.func = [](uct_pending_req_t* self) {
    static_cast<decltype(pending)*>(self)->callbacks->wait_for_registration("pending");
    return UCS_OK;
  };
  ASSERT_EQ(uct_iface_set_am_handler(process.iface.interface(), 0, on_message, &callbacks, 0),
            UCS_OK);
  const protocol::OwnedEndpoint endpoint = process.iface.connect(process.iface.address());
  const auto queue_pending = [&] {
    do {
      while (send_number(endpoint.get(), 0) == UCS_OK) continue;
    } while (uct_ep_pending_add(endpoint.get(), &pending, 0) != UCS_OK);
  };
  ASSERT_EQ(uct_ep_am_bcopy(endpoint.get(), 0, pack, &callbacks, 0), 0);
  ASSERT_EQ(uct_ep_flush(endpoint.get(), 0, &done), UCS_INPROGRESS);
  queue_pending();
  uct_ep_pending_purge(endpoint.get(), on_purged, &callbacks);
  queue_pending();
  const auto limit = std::chrono::steady_clock::now() + 60s;
  while (callbacks.registered.size() < 5 && std::chrono::steady_clock::now() < limit) {
    if (progress(process.worker.get()) == 0) std::this_thread::yield();
  }
  for (const char* kind : {"message", "pack", "purge", "completion", "pending"}) {
    EXPECT_TRUE(callbacks.registered[kind]) << kind;
  }
}

}  // namespace
}  // namespace roceway::uct
