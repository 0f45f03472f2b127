// Lets the programs of one heat run in short turns, so that all meet the same machine: a virtual
// one's speed changes from second to second by more than the stacks differ.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

// The programs form a ring for each rank, of the FIFOs that TURN_FROM and TURN_TO name but for the
// rank's number. All must take as many turns. Without those variables there is no waiting.
class Turns {
 public:
  static constexpr int kPerFigure = 10;

  explicit Turns(int rank) : from_{open_fifo("TURN_FROM", rank)}, to_{open_fifo("TURN_TO", rank)} {
    wait();
    yield();  // Until all have started.
  }
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;
  ~Turns() {
    yield();  // Until all have ended.
    pass();
  }

  void yield() const {
    pass();
    wait();
  }
  void sit_out_figure() const {
    for (int turn = 0; turn < kPerFigure; ++turn) yield();
  }

 private:
  static void require(bool done) {
    if (done) return;
    std::perror("taking turns");
    std::exit(EXIT_FAILURE);
  }
  static int open_fifo(const char* variable, int rank) {
    const char* const name = std::getenv(variable);
    if (name == nullptr) return -1;
    const int fifo = open((name + std::to_string(rank)).c_str(), O_RDWR);
    require(fifo >= 0);
    return fifo;
  }
  void pass() const { require(to_ < 0 || write(to_, "\n", 1) == 1); }
  void wait() const {
    char token = 0;
    require(from_ < 0 || read(from_, &token, 1) == 1);
  }

  int from_;
  int to_;
};
