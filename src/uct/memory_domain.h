// UCT's memory domain: registered memory, and what the interfaces that are opened on it share.
#pragma once

#include <memory>

#include "base/containers/list.h"
#include "endpoint/environment.h"
#include "endpoint/memory/memory.h"
#include "progress/keeper.h"
#include "uct/abi.h"
#include "uct/component.h"

namespace roceway::uct {

class Interface;

class MemoryDomain final : public abi::Domain, public Keeper::Client {
 public:
  // Holds the domain's lock, if it has one of its own.
  class Guard {
   public:
    explicit Guard(MemoryDomain& domain, bool to_poll = false) noexcept
        : keeper_{domain.keeper_.get()} {
      if (keeper_ == nullptr) return;
      if (to_poll) {
        keeper_->lock_to_poll();
      } else {
        keeper_->lock();
      }
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard() {
      if (keeper_ != nullptr) keeper_->unlock();
    }

   private:
    Keeper* keeper_;
  };

  // Sets the calls that take a domain or its memory.
  static void fill_in(abi::Calls& calls) noexcept;

  // A domain for a stock UCX program, with its own settings, lock and keeper. Throws Error.
  explicit MemoryDomain(const abi::Tables& tables);
  // An owned domain: see open_owned_domain().
  MemoryDomain(const abi::Tables& tables, const endpoint::Environment& environment);
  ~MemoryDomain() override;

  [[nodiscard]] static MemoryDomain& from(uct_md_h handle) noexcept {
    return static_cast<MemoryDomain&>(*reinterpret_cast<abi::Domain*>(handle));
  }
  [[nodiscard]] uct_md_h handle() noexcept {
    return reinterpret_cast<uct_md_h>(static_cast<abi::Domain*>(this));
  }
  [[nodiscard]] bool is_owned() const noexcept { return stock_ == nullptr; }
  // Null in an owned domain, whose owner has a lock and a keeper already.
  [[nodiscard]] Keeper* keeper() const noexcept { return keeper_.get(); }
  [[nodiscard]] const abi::Tables& tables() const noexcept { return tables_; }
  [[nodiscard]] const endpoint::Environment& environment() const noexcept { return environment_; }
  [[nodiscard]] endpoint::Memory& memory() noexcept { return memory_; }

  // Adds an interface, which leaves the domain when it is destroyed. Throws Error.
  void add(Interface& interface);
  void report(Failure failure) noexcept;
  [[nodiscard]] const Failure& last_failure() const noexcept { return last_failure_; }

  // UCP's callbacks must come from the program's own calls, so the keeper only acknowledges and
  // queues.
  bool background_progress() noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;

 private:
  struct StockResources;

  const abi::Tables& tables_;
  std::unique_ptr<StockResources> stock_;
  endpoint::Environment environment_;
  endpoint::Memory memory_;
  List<Interface> interfaces_;
  Failure last_failure_;
  std::unique_ptr<Keeper> keeper_;
};

}  // namespace roceway::uct
