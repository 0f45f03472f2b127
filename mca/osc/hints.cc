#include "mca/common/prelude.h"

extern "C" {  // The header does not say so itself.
#include "opal/util/info_subscriber.h"
}

#include "mca/osc/hints.h"

namespace roceway::mca {
namespace {

char* as_word(char* value) noexcept {
  bool truth = false;
  opal_info_value_to_bool(value, &truth);
  return const_cast<char*>(truth ? "true" : "false");
}

// Open MPI refuses locks on a window with this flag.
char* on_no_locks(opal_infosubscriber_t* window, char* /*key*/, char* value) noexcept {
  char* const word = as_word(value);
  auto& flags = reinterpret_cast<ompi_win_t*>(window)->w_flags;
  flags = *word == 't' ? flags | OMPI_WIN_NO_LOCKS : flags & ~OMPI_WIN_NO_LOCKS;
  return word;
}

// The other keys allow what would gain nothing here.
char* keep_truth(opal_infosubscriber_t* /*window*/, char* /*key*/, char* value) noexcept {
  return as_word(value);
}
char* keep(opal_infosubscriber_t* /*window*/, char* /*key*/, char* value) noexcept { return value; }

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
