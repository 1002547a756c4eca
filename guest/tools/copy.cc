#include "guest/tools/copy.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/descriptors.h"
#include "guest/tools/files/rewrite.h"
#include "guest/tools/paths/find_path.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/tree/receiver.h"
#include "jail/protocol/tree/sender.h"

namespace splox::jail {
namespace {

std::string Bytes(const Call& call, const char* argument) {
  const std::vector<uint8_t> bytes = call[argument];
  return {bytes.begin(), bytes.end()};
}

template <typename Work>
Result OnStream(Call& call, Work work) {
  try {
    work(OwnLogin().Absolute(Bytes(call, "path")), call.attached.at(0).get());
  } catch (const tree::StreamCut&) {
    Fail("the copy was cut short");
  }
  return nullptr;
}

}  // namespace

Result CopyIn(Call& call) {
  return OnStream(call, [&call](const std::string& path, int stream) {
    tree::Receive(stream, path, Bytes(call, "name"), {}, tree::Drafts::kUnnamed);
  });
}

Result CopyOut(Call& call) {
  return OnStream(call, [](const std::string& path, int stream) { tree::Send(path, stream); });
}

Result Download(Call& call) {
  const std::string path = FindPath(call, PathUse::kRead);
  const Fd file = CheckFd(OpenWithoutWaiting(path, O_RDONLY).release(), "open", path);
  struct stat status;
  Check(fstat(file, &status), "read", path);
  if (S_ISDIR(status.st_mode)) {
    Fail(path + " is a directory. Pack it into one file with tar or zip, and download that.");
  }
  if (!S_ISREG(status.st_mode)) Fail(path + " is not a regular file.");
  const int64_t most_bytes = call["most_bytes"];
  if (status.st_size > most_bytes) {
    Fail(path + " has " + std::to_string(status.st_size) + " bytes, and a download may have " +
         std::to_string(most_bytes) + ". Compress it, or cut it into parts with split.");
  }
  const int stream = call.attached.at(0);
  std::vector<char> buffer(tree::kChunkBytes);
  while (const size_t count = Check(read(file, buffer.data(), buffer.size()), "read", path)) {
    call.Await(stream, POLLOUT);
    if (!WriteAll(stream, {buffer.data(), count})) FailWithErrno("hand over", path);
  }
  return nullptr;
}

Result ReceiveFile(Call& call) {
  namespace fs = std::filesystem;
  const std::string asked = call.Path("path");
  std::error_code ignored;
  const fs::path path = fs::weakly_canonical(asked, ignored);
  if (call.IsSet("if_absent") && fs::exists(fs::symlink_status(asked, ignored))) return asked;
  if (!path.has_filename() || fs::is_directory(path, ignored)) Fail(asked + " is a directory.");
  fs::create_directories(path.parent_path(), ignored);
  FileDraft draft(path);
  const int stream = call.attached.at(0);
  std::vector<char> buffer(tree::kChunkBytes);
  uint64_t bytes = 0;
  for (size_t count = 1; count > 0; bytes += count) {
    call.Await(stream, POLLIN);
    count = Check(read(stream, buffer.data(), buffer.size()), "receive", asked);
    draft.Append({buffer.data(), count});
  }
  if (!call["bytes"].is_null() && call["bytes"] != bytes) Fail("the copy was cut short");
  draft.Commit();
  return path.native();
}

}  // namespace splox::jail
