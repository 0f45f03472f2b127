// What is wrong with one path.
#pragma once

#include <map>
#include <set>

#include "check/findings/findings.h"

namespace roceway::check {

struct Symptom {
  const char* kind;
  bool is_fault;
  std::string what;  // Paths with the same text are reported together.
  std::string remedy;
  // How bad the symptom is, as a number and in words. A finding shows the figure of its worst path.
  double severity = 0;
  std::string figure{};
};

class SymptomFinder {
 public:
  // Borrows both arguments.
  SymptomFinder(const Fabric& fabric, const Thresholds& thresholds);

  [[nodiscard]] std::vector<Symptom> symptoms_of(const Measurement& measurement) const;
  [[nodiscard]] std::optional<Symptom> slowness(const Measurement& measurement) const;
  // Whether any path from one host to the other answered.
  [[nodiscard]] bool connects(std::uint32_t from, std::uint32_t to) const {
    return connected_.contains({from, to});
  }

 private:
  // What the better paths of one rail and provider achieve.
  struct Usual {
    double bandwidth = 0;
    double latency = 0;
  };
  using Group = std::pair<std::string, bool>;

  [[nodiscard]] Group group_of(const Path& path) const {
    return {fabric_.rail_name(path), fabric_.uses_nics(path)};
  }
  [[nodiscard]] bool was_heard(std::uint32_t host, const IpAddress& address) const;
  [[nodiscard]] std::optional<Symptom> silence(const Measurement& measurement) const;
  [[nodiscard]] double floor_for(const Path& path) const;

  const Fabric& fabric_;
  const Thresholds& thresholds_;
  std::map<Group, Usual> usual_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> connected_;
  // The pairs with a silent path on a subnet that they share.
  std::set<std::pair<std::uint32_t, std::uint32_t>> silent_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> losing_flows_;
};

}  // namespace roceway::check
