#include "netlink/query.h"

#include <libmnl/libmnl.h>

#include <cerrno>

#include "base/owned.h"

namespace roceway::netlink {
namespace {

constexpr int kMostAttempts = 4;

struct Replies {
  std::vector<std::vector<std::byte>> payloads;
  bool interrupted = false;  // Objects have come or gone during the dump.
};

int keep_payload(const nlmsghdr* message, void* replies) {
  const auto* const start = static_cast<const std::byte*>(mnl_nlmsg_get_payload(message));
  static_cast<Replies*>(replies)->payloads.emplace_back(start,
                                                        start + mnl_nlmsg_get_payload_len(message));
  return MNL_CB_OK;
}

// Takes the flag off the messages, since libmnl would fail the dump at the first that has it.
void note_interruptions(std::byte* messages, int size, Replies& replies) noexcept {
  for (auto* message = reinterpret_cast<nlmsghdr*>(messages); mnl_nlmsg_ok(message, size);
       message = mnl_nlmsg_next(message, &size)) {
    replies.interrupted |= (message->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
    message->nlmsg_flags &= ~NLM_F_DUMP_INTR;
  }
}

// Returns 0, or an errno.
int exchange(const Request& request, Replies& replies) {
  const Owned<mnl_socket*, mnl_socket_close> socket{mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC)};
  if (!socket || mnl_socket_bind(socket.get(), 0, MNL_SOCKET_AUTOPID) < 0) return errno;
  std::vector<std::byte> buffer(std::size_t{64} << 10);
  nlmsghdr* const message = mnl_nlmsg_put_header(buffer.data());
  message->nlmsg_type = request.type;
  message->nlmsg_flags = NLM_F_REQUEST | (request.keys.empty() ? NLM_F_DUMP : NLM_F_ACK);
  copy_bytes(static_cast<std::byte*>(mnl_nlmsg_put_extra_header(message, request.header.size())),
             request.header);
  for (const Attribute& key : request.keys) {
    mnl_attr_put(message, key.type, key.data.size(), key.data.data());
  }
  if (mnl_socket_sendto(socket.get(), message, message->nlmsg_len) < 0) return errno;
  for (int state = MNL_CB_OK; state != MNL_CB_STOP;) {
    const ssize_t size = mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return errno;
    note_interruptions(buffer.data(), static_cast<int>(size), replies);
    state = mnl_cb_run(buffer.data(), static_cast<std::size_t>(size), 0, 0, keep_payload, &replies);
    if (state == MNL_CB_ERROR) return errno;
  }
  return 0;
}

}  // namespace

std::string Attribute::text() const {
  const auto* const start = reinterpret_cast<const char*>(data.data());
  return data.empty() ? "" : std::string{start, strnlen(start, data.size())};
}

std::vector<Attribute> Attribute::nested() const {
  std::vector<Attribute> all;
  const auto add = [](const nlattr* attribute, void* list) {
    static_cast<std::vector<Attribute>*>(list)->push_back(
        {mnl_attr_get_type(attribute),
         {static_cast<const std::byte*>(mnl_attr_get_payload(attribute)),
          mnl_attr_get_payload_len(attribute)}});
    return int{MNL_CB_OK};
  };
  mnl_attr_parse_payload(data.data(), data.size(), add, &all);
  return all;
}

Attribute find(const std::vector<Attribute>& attributes, std::uint16_t type) noexcept {
  for (const Attribute& attribute : attributes) {
    if (attribute.type == type) return attribute;
  }
  return {};
}

int query(const Request& request, const OnReply& on_reply) {
  Replies replies;
  if (const int error = exchange(request, replies); error != 0) return error;
  for (int attempt = 1; replies.interrupted && attempt < kMostAttempts; ++attempt) {
    if (Replies again; exchange(request, again) == 0) replies = std::move(again);
  }
  const std::size_t start = MNL_ALIGN(request.header.size());
  for (const Bytes payload : replies.payloads) {
    if (payload.size() < start) continue;
    on_reply({0, payload}, Attribute{0, payload.subspan(start)}.nested());
  }
  return 0;
}

}  // namespace roceway::netlink
