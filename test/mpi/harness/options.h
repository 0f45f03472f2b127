// The command line of the program of cases.
#pragma once

#include <string>
#include <vector>

namespace roceway::mpi_test {

// The usage text gives each field's meaning.
struct Options {
  bool list = false;
  bool stock = false;
  bool light = false;
  bool thread_multiple = false;
  bool no_single_copy = false;
  bool on_gpu = false;
  bool forbid_readv = false;
  bool forbid_writev = false;
  bool forbid_vmsplice = false;
  int forbid_userfaultfd = -1;
  int seed = 1;
  int pause = 60;
  int port = 0;
  std::vector<std::string> zero;
  std::vector<std::string> nonzero;
  std::vector<std::string> names;
  std::vector<char*> command;  // As argv, for starting copies of this process.
};

// Exits with the usage text if the command line is wrong.
void parse_options(int argc, char** argv);

const Options& options();

// How often to repeat something: `full`, or a tenth of it under --light.
int scaled(int full);

}  // namespace roceway::mpi_test
