AC_DEFUN([ROCEWAY_CHECK_JSON], [
  ROCEWAY_HEADER([nlohmann/json.hpp], [], [JSON for Modern C++], [nlohmann-json3-dev])
])
