#include "mca/osc/hints.h"

#include <strings.h>

#include <cstdlib>

namespace roceway::mca {
namespace {

using release::InfoText;

InfoText as_word(InfoText value) noexcept {
  const bool truth = strcasecmp(value, "true") == 0 || strcasecmp(value, "yes") == 0 ||
                     std::strtol(value, nullptr, 10) != 0;
  return const_cast<InfoText>(truth ? "true" : "false");
}

// Open MPI refuses locks on a window with this flag.
InfoText on_no_locks(opal_infosubscriber_t* window, InfoText /*key*/, InfoText value) noexcept {
  const char* const word = as_word(value);
  auto& flags = reinterpret_cast<ompi_win_t*>(window)->w_flags;
  flags = *word == 't' ? flags | OMPI_WIN_NO_LOCKS : flags & ~OMPI_WIN_NO_LOCKS;
  return const_cast<InfoText>(word);
}

// The other keys allow optimizations that would gain nothing here, so they are only reported back.
InfoText keep_truth(opal_infosubscriber_t* /*window*/, InfoText /*key*/, InfoText value) noexcept {
  return as_word(value);
}
InfoText keep(opal_infosubscriber_t* /*window*/, InfoText /*key*/, InfoText value) noexcept {
  return value;
}

}  // namespace

void take_hints(ompi_win_t& window) noexcept {
  const auto subscribe = [&window](const char* key, const char* standard,
                                   opal_key_interest_callback_t* on_change) {
    opal_infosubscribe_subscribe(&window.super, const_cast<char*>(key), const_cast<char*>(standard),
                                 on_change);
  };
  subscribe("no_locks", "false", on_no_locks);
  subscribe("accumulate_ordering", "rar,raw,war,waw", keep);
  subscribe("accumulate_ops", "same_op_no_op", keep);
  subscribe("same_size", "false", keep_truth);
  subscribe("same_disp_unit", "false", keep_truth);
}

}  // namespace roceway::mca
