#include "mca/monitor/hang_watch.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "base/os/background_thread.h"
#include "base/text.h"
#include "diagnosis/query_channel.h"
#include "diagnosis/thread_activity.h"
#include "mca/common/messages.h"
#include "mca/common/open_mpi.h"
#include "mca/monitor/waiting.h"
#include "mca/release/release.h"
#include "ompi/runtime/mpiruntime.h"
#include "protocol/monitor/watchdog_adapter.h"

namespace roceway::mca::hang_watch {
namespace {

using diagnosis::Activity;
using diagnosis::RankState;

class Memberships {
 public:
  // The list is never destroyed, as the watching thread runs on while a program exits without
  // MPI_Finalize.
  static Memberships& own() {
    static auto* const memberships = new Memberships;
    return *memberships;
  }

  void add(std::uint32_t context, std::uint32_t leader) {
    const std::lock_guard hold{mutex_};
    leaders_[context] = leader;
  }
  void remove(std::uint32_t context) noexcept {
    const std::lock_guard hold{mutex_};
    leaders_.erase(context);
  }
  [[nodiscard]] std::vector<diagnosis::Communicator> list() {
    const std::lock_guard hold{mutex_};
    std::vector<diagnosis::Communicator> some;
    for (const auto& [context, leader] : leaders_) {
      if (some.size() == RankState::kMostListed) break;
      some.push_back({context, leader});
    }
    return some;
  }

 private:
  std::mutex mutex_;
  std::map<std::uint32_t, std::uint32_t> leaders_;
};

void report(const diagnosis::Verdict& verdict, bool ends_the_job) {
  const std::string title = "The job of " + counted(job_size(), "rank");
  std::string text;
  for (const std::string& line : diagnosis::lines_of(verdict, title)) {
    text += log_line(LogLevel::kError, line);
  }
  // Like a line of the log, the text is written in one piece, and with no lock of stdio, which the
  // program may hold.
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
  if (ends_the_job && verdict.outcome == diagnosis::Verdict::Outcome::kDeadlock) {
    end_job("the job is deadlocked, and the setting hang_abort ends it");
  }
}

class Watch final : private protocol::JobView {
 public:
  Watch(protocol::Worker& worker, const Settings& settings, Log& log,
        std::set<std::uint32_t> neighbours)
      : log_{log},
        neighbours_{std::move(neighbours)},
        watchdog_adapter_{
            std::chrono::steady_clock::now(),
            worker,
            *this,
            {rank_of(own_name()), static_cast<std::uint32_t>(job_size()), settings.hang_timeout,
             [this](const diagnosis::JobState& job) { query_channel_.answer(job); },
             [ends = settings.hang_abort](const auto& verdict) { report(verdict, ends); }},
            [this] { query_channel_.ring(); }},
        thread_{start_background_thread([this] { run(); })} {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() override {
    stopping_ = true;
    query_channel_.ring();
    thread_.join();
  }

 private:
  void run() noexcept {
    pthread_setname_np(pthread_self(), "roceway-watch");
    try {
      while (!stopping_) {
        if (query_channel_.take_question()) watchdog_adapter_.ask();
        query_channel_.wait(watchdog_adapter_.run(std::chrono::steady_clock::now()));
      }
    } catch (const std::exception& error) {
      log_.warning("a rank on " + host_name() +
                   " no longer answers `roceway why`: " + error.what());
    }
  }

  [[nodiscard]] std::vector<std::byte> worker_address_of(std::uint32_t rank) override {
    return find_address(rank).value_or(std::vector<std::byte>{});
  }
  [[nodiscard]] bool shares_host(std::uint32_t rank) const override {
    return neighbours_.contains(rank);
  }
  void start_observing() override { Waiting::ask(); }
  [[nodiscard]] protocol::Program program() const override { return {threads_, Waiting::answer()}; }

  void complete(RankState& state) override {
    state.communicators = Memberships::own().list();
    // Open MPI waits for the other ranks long before it tells the PML of the end.
    const int phase = ompi_mpi_state;
    if (phase >= OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT &&
        phase < OMPI_MPI_STATE_FINALIZE_COMPLETED) {
      state.activity = Activity::kFinalizing;
      state.waits = state.queued = {};
    }
    state.has_busy_threads =
        threads_ && state.activity == Activity::kWaiting && thread_activity_.has_several_active();
  }

  Log& log_;
  const std::set<std::uint32_t> neighbours_;
  const bool threads_ = opal_using_threads();
  const diagnosis::ThreadActivity thread_activity_;
  std::atomic<bool> stopping_{false};
  diagnosis::QueryChannel query_channel_;
  protocol::WatchdogAdapter watchdog_adapter_;
  std::thread thread_;
};

bool started = false;
Watch* watch = nullptr;

}  // namespace

void start(protocol::Worker& worker, const Settings& settings, Log& log,
           std::span<ompi_proc_t* const> processes) noexcept {
  if (std::exchange(started, true)) return;
  try {
    std::set<std::uint32_t> neighbours;
    for (const ompi_proc_t* const process : processes) {
      const opal_proc_t& base = process->super;
      if (base.proc_name.jobid == job_of(own_name()) && OPAL_PROC_ON_LOCAL_NODE(base.proc_flags)) {
        neighbours.insert(base.proc_name.vpid);
      }
    }
    watch = new Watch{worker, settings, log, std::move(neighbours)};
  } catch (const std::exception& error) {
    log.warn_job("hang-watch", host_name() + " cannot start the thread that watches for hangs (" +
                                   error.what() + "); see ulimit -u and -v");
  }
}

void stop() noexcept {
  delete std::exchange(watch, nullptr);
  started = false;
}

void add_communicator(const ompi_communicator_t& communicator) noexcept {
  const std::uint32_t context = release::context_of(communicator);
  ompi_group_t* const local = communicator.c_local_group;
  ompi_group_t* const remote = communicator.c_remote_group;
  if (context == 0 || ompi_group_size(remote) == 0 ||
      (local == remote && ompi_group_size(local) == 1)) {
    return;
  }
  Memberships::own().add(context, std::min(ompi_group_get_proc_name(local, 0).vpid,
                                           ompi_group_get_proc_name(remote, 0).vpid));
}

void remove_communicator(const ompi_communicator_t& communicator) noexcept {
  Memberships::own().remove(release::context_of(communicator));
}

}  // namespace roceway::mca::hang_watch
