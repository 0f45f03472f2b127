// Stands in for a driver with DCB, which no virtual interface has. Preloaded, it answers libmnl's
// DCB requests about the interfaces e0 to e9, from files in $TMPDIR, which each test host has its
// own of. iproute2's `dcb` writes the state that Roceway then reads, so neither can be wrong alone.
#include <dlfcn.h>
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

namespace {

struct State {
  ieee_pfc pfc;
  std::array<std::uint8_t, 64> priorities;  // For each DSCP, a bit for each rule.
};

struct Request {
  std::uint8_t command = 0;
  std::string interface;
  const nlattr* ieee = nullptr;
};

alignas(8) std::array<char, 8192> reply;
std::size_t reply_size = 0;

int on_request_attribute(const nlattr* attribute, void* argument) {
  auto& request = *static_cast<Request*>(argument);
  if (mnl_attr_get_type(attribute) == DCB_ATTR_IEEE) request.ieee = attribute;
  if (mnl_attr_get_type(attribute) == DCB_ATTR_IFNAME)
    request.interface = mnl_attr_get_str(attribute);
  return MNL_CB_OK;
}

struct Change {
  State& state;
  bool adds;
};

int on_rule(const nlattr* attribute, void* argument) {
  auto& [state, adds] = *static_cast<Change*>(argument);
  const auto& rule = *static_cast<const dcb_app*>(mnl_attr_get_payload(attribute));
  std::uint8_t& bits = state.priorities.at(rule.protocol);
  bits = adds ? bits | 1 << rule.priority : bits & ~(1 << rule.priority);
  return MNL_CB_OK;
}

int on_change(const nlattr* attribute, void* change) {
  if (mnl_attr_get_type(attribute) == DCB_ATTR_IEEE_PFC) {
    std::memcpy(&static_cast<Change*>(change)->state.pfc, mnl_attr_get_payload(attribute),
                sizeof(ieee_pfc));
  } else if (mnl_attr_get_type(attribute) == DCB_ATTR_IEEE_APP_TABLE) {
    mnl_attr_parse_nested(attribute, on_rule, change);
  }
  return MNL_CB_OK;
}

void describe(const State& state, nlmsghdr* out) {
  nlattr* const ieee = mnl_attr_nest_start(out, DCB_ATTR_IEEE);
  mnl_attr_put(out, DCB_ATTR_IEEE_PFC, sizeof state.pfc, &state.pfc);
  nlattr* const table = mnl_attr_nest_start(out, DCB_ATTR_IEEE_APP_TABLE);
  for (std::size_t dscp = 0; dscp < state.priorities.size(); ++dscp) {
    for (std::uint8_t priority = 0; priority < 8; ++priority) {
      const dcb_app rule{IEEE_8021QAZ_APP_SEL_DSCP, priority, static_cast<std::uint16_t>(dscp)};
      if ((state.priorities[dscp] >> priority & 1) == 0) continue;
      mnl_attr_put(out, DCB_ATTR_IEEE_APP, sizeof rule, &rule);
    }
  }
  mnl_attr_nest_end(out, table);
  mnl_attr_nest_end(out, ieee);
}

nlmsghdr* start_reply(const nlmsghdr& request, std::uint16_t type) {
  nlmsghdr* const out = mnl_nlmsg_put_header(&reply[reply_size]);
  out->nlmsg_type = type;
  out->nlmsg_seq = request.nlmsg_seq;
  return out;
}

bool answer(const nlmsghdr& message) {
  if (message.nlmsg_type != RTM_GETDCB && message.nlmsg_type != RTM_SETDCB) return false;
  Request request;
  request.command = static_cast<const dcbmsg*>(mnl_nlmsg_get_payload(&message))->cmd;
  mnl_attr_parse(&message, sizeof(dcbmsg), on_request_attribute, &request);
  if (request.interface.size() != 2 || request.interface[0] != 'e') return false;

  const std::string path = std::string{std::getenv("TMPDIR")} + "/dcb." + request.interface;
  State state{};
  if (std::FILE* const file = std::fopen(path.c_str(), "r")) {
    if (std::fread(&state, sizeof state, 1, file) != 1) std::abort();
    std::fclose(file);
  }
  nlmsghdr* out = start_reply(message, message.nlmsg_type);
  static_cast<dcbmsg*>(mnl_nlmsg_put_extra_header(out, sizeof(dcbmsg)))->cmd = request.command;
  if (request.command == DCB_CMD_IEEE_GET) {
    describe(state, out);
  } else {
    Change change{state, request.command == DCB_CMD_IEEE_SET};
    mnl_attr_parse_nested(request.ieee, on_change, &change);
    std::FILE* const file = std::fopen(path.c_str(), "w");
    std::fwrite(&state, sizeof state, 1, file);
    std::fclose(file);
    mnl_attr_put_u8(out, DCB_ATTR_IEEE, 0);
  }
  reply_size = out->nlmsg_len;
  if ((message.nlmsg_flags & NLM_F_ACK) != 0) {
    out = start_reply(message, NLMSG_ERROR);
    mnl_nlmsg_put_extra_header(out, sizeof(nlmsgerr));
    reply_size += out->nlmsg_len;
  }
  return true;
}

template <typename Function>
Function* real(Function& /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

[[gnu::visibility("default")]] ssize_t mnl_socket_sendto(const mnl_socket* socket, const void* data,
                                                         size_t size) {
  if (answer(*static_cast<const nlmsghdr*>(data))) return static_cast<ssize_t>(size);
  return real(mnl_socket_sendto, "mnl_socket_sendto")(socket, data, size);
}

[[gnu::visibility("default")]] ssize_t mnl_socket_recvfrom(const mnl_socket* socket, void* data,
                                                           size_t size) {
  if (reply_size == 0) return real(mnl_socket_recvfrom, "mnl_socket_recvfrom")(socket, data, size);
  std::memcpy(data, reply.data(), reply_size);
  return static_cast<ssize_t>(std::exchange(reply_size, 0));
}
