#include "report/report_file.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "base/os/new_file.h"
#include "base/settings/setting_values.h"
#include "report/record.h"

namespace roceway::report {
namespace {

std::string file_name(const statistics::Identity& job, std::time_t started) {
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y%m%d-%H%M%S", localtime_r(&started, &parts));
  std::string name =
      statistics::text_of(job.program) + '-' + time.data() + '-' + statistics::text_of(job.job);
  const auto needs_quotes = [](char c) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    return !is_letter && (c < '0' || c > '9') && c != '.' && c != '-';
  };
  std::ranges::replace_if(name, needs_quotes, '_');
  // Such a file would be hidden, or be taken for an option.
  if (name.front() == '.' || name.front() == '-') name.front() = '_';
  return name;
}

std::filesystem::path make_folder(std::string folder) {
  const char* const home = std::getenv("HOME");
  if (home != nullptr && (folder + '/').starts_with("~/")) folder.replace(0, 1, home);
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(folder, error);
  if (!error) std::filesystem::create_directories(path, error);
  if (error) throw Error{"cannot make the folder " + quote(folder) + ": " + error.message()};
  return path;
}

}  // namespace

std::string create_report(const std::string& folder, const statistics::Identity& job) {
  const std::time_t started = std::time(nullptr);
  const std::string stem = make_folder(folder) / file_name(job, started);
  // A job with sessions may start MPI twice in a second.
  std::string path = stem + ".json";
  for (int n = 2; access(path.c_str(), F_OK) == 0; ++n)
    path = stem + '-' + std::to_string(n) + ".json";
  NewFile file{path, S_IRUSR | S_IWUSR};
  file.append(encode_head(job, started));
  for (std::uint32_t rank = 0; rank < job.job_size; ++rank) file.append(encode_empty_record(rank));
  file.append(kTail);
  file.commit();
  return path;
}

void compact_report(const std::string& path) noexcept {
  try {
    const Descriptor padded{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    struct stat about {};
    if (fstat(padded.get(), &about) != 0) return;
    NewFile file{path, about.st_mode & ACCESSPERMS};
    std::string page(kPageSize, ' ');
    for (off_t done = 0; done < about.st_size;) {
      const off_t size = std::min<off_t>(kPageSize, about.st_size - done);
      if (pread(padded.get(), page.data(), size, done) != size) return;
      const std::size_t last = page.find_last_not_of(" \n", size - 1);
      if (last != std::string::npos) file.append(page.substr(0, last + 1) + '\n');
      done += size;
    }
    file.commit();
  } catch (const std::exception&) {
    return;  // The padded file says the same.
  }
}

Slot::Slot(std::string path, std::uint32_t rank)
    : path_{std::move(path)},
      // With O_DSYNC, NFS sends just these bytes, and not the rest of a larger memory page too.
      file_{open(path_.c_str(), O_WRONLY | O_DSYNC | O_NOFOLLOW | O_CLOEXEC)},
      offset_{static_cast<off_t>(kPageSize + rank * kRecordSize)} {
  if (file_) return;
  const std::string cause = describe_errno();
  throw Error{host_name() + " cannot open " + quote(path_) + ": " + cause};
}

void Slot::write(const std::string& record) const {
  if (fits_file_limit(offset_ + record.size())) {
    errno = ENOSPC;  // A short write sets no errno.
    if (pwrite(file_.get(), record.data(), record.size(), offset_) == std::ssize(record)) return;
  }
  const std::string cause = describe_errno();
  throw Error{host_name() + " cannot write to " + quote(path_) + ": " + cause};
}

}  // namespace roceway::report
