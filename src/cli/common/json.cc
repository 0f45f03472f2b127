#include "cli/common/json.h"

#include <nlohmann/json.hpp>

namespace roceway::cli {

struct Json::Value {
  nlohmann::ordered_json json;
};

Json::Json() : value_{std::make_shared<Value>()} {}
Json::Json(bool value) : Json{} { value_->json = value; }
Json::Json(double value) : Json{} { value_->json = value; }
Json::Json(const std::string& text) : Json{} { value_->json = text; }
Json::Json(const std::vector<std::string>& texts) : Json{} { value_->json = texts; }

Json Json::of_signed(std::int64_t value) {
  Json number;
  number.value_->json = value;
  return number;
}

Json Json::of_unsigned(std::uint64_t value) {
  Json number;
  number.value_->json = value;
  return number;
}

Json Json::object(std::initializer_list<Member> members) {
  Json all;
  all.value_->json = nlohmann::ordered_json::object();
  for (const Member& member : members) all.set(member.name, member.value);
  return all;
}

Json Json::array() { return std::vector<std::string>{}; }

Json Json::unless_empty(const std::string& text) { return text.empty() ? Json{} : Json{text}; }

void Json::set(const std::string& name, const Json& value) {
  value_->json[name] = value.value_->json;
}

void Json::push(const Json& value) { value_->json.push_back(value.value_->json); }

std::string Json::text() const {
  return value_->json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace roceway::cli
