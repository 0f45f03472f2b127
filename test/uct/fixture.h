// Processes, registered memory and callbacks, for the tests that use UCT's public API.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "protocol/peer/iface.h"
#include "test/sim/nic.h"
#include "test/sim/support.h"
#include "uct/component.h"

// The namespace keeps these names apart from the transport's own.
namespace roceway::uct::test {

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

inline std::size_t pack_data(void* to, void* data) {
  copy_bytes(static_cast<std::byte*>(to), *static_cast<Data*>(data));
  return static_cast<Data*>(data)->size();
}

inline void unpack_data(void* data, const void* from, std::size_t size) {
  const auto* const start = static_cast<const std::byte*>(from);
  static_cast<Data*>(data)->assign(start, start + size);
}

inline ucs_status_t send_number(uct_ep_h endpoint, std::uint64_t number) {
  return uct_ep_am_short(endpoint, 0, number, nullptr, 0);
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

// Two processes on a faulty simulated network, and an endpoint from `a` to `b`.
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

}  // namespace roceway::uct::test
