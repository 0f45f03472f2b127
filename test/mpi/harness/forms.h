// Makes one call of a collective in any of its three forms.
#pragma once

#include <dlfcn.h>

#include <optional>
#include <string>
#include <type_traits>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/sanitizers.h"

namespace roceway::mpi_test {

enum class Form : std::uint8_t { kBlocking, kNonblocking, kPersistent };
inline constexpr std::array kForms{Form::kBlocking, Form::kNonblocking, Form::kPersistent};

// Open MPI 4.1 has the persistent forms as an extension, and one program runs on both releases.
inline void* find_persistent(const std::string& name) {
  void* const standard = dlsym(RTLD_DEFAULT, ("MPI_" + name + "_init").c_str());
  void* const found =
      standard != nullptr ? standard : dlsym(RTLD_DEFAULT, ("MPIX_" + name + "_init").c_str());
  CHECK(found != nullptr);
  return found;
}

// Open MPI frees no schedule of a persistent collective. leaks.supp names the component that has
// them, but Open MPI 5 has that component built in, where no suppression can name it.
template <typename Init, typename... Arguments>
void init_persistent(const char* name, Arguments... arguments) {
  std::optional<IgnoredLeaks> ignored;
  if (OMPI_MAJOR_VERSION >= 5) ignored.emplace();
  reinterpret_cast<Init>(find_persistent(name))(arguments...);
}

template <typename... Arguments, typename Starting>
void call_in(Form form, const char* name, int (*blocking)(Arguments...), Starting starting,
             std::type_identity_t<Arguments>... arguments) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (form == Form::kBlocking) {
    blocking(arguments...);
  } else if (form == Form::kNonblocking) {
    starting(arguments..., &request);
    wait(request);
  } else {
    using Init = int (*)(Arguments..., MPI_Info, MPI_Request*);
    init_persistent<Init>(name, arguments..., MPI_INFO_NULL, &request);
    MPI_Start(&request);
    wait(request);
    MPI_Request_free(&request);
  }
}

}  // namespace roceway::mpi_test

#define CALL(form, Name, name, ...) call_in(form, #Name, MPI_##Name, MPI_I##name, __VA_ARGS__)
