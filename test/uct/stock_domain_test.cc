// The domain of a stock UCX program, with its own lock and keeper, over loopback.
#include <poll.h>

#include <deque>
#include <future>
#include <map>
#include <thread>

#include "test/uct/fixture.h"
#include "uct/memory_domain.h"

namespace roceway::uct::test {
namespace {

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
}  // namespace roceway::uct::test
