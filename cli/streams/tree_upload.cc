#include "cli/streams/tree_upload.h"

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "base/errors.h"
#include "cli/standard_streams.h"
#include "jail/protocol/tree/sender.h"

namespace splox::cli {

constexpr uint64_t kLargestUpload = 1 << 30;

// The whole tree is read first, so that an unreadable file leaves no partial copy in the sandbox.
void UploadTree(Connection& connection, rpc::Sandbox::Client& sandbox, const std::string& directory,
                const std::string& path) {
  const kj::AutoCloseFd records(memfd_create("tree", MFD_CLOEXEC));
  if (records.get() < 0) FailWithErrno("read", directory);
  const auto limit = [&](const tree::Tally& tally) {
    if (std::max(tally.bytes, tally.expected_bytes) <= kLargestUpload) return;
    throw std::runtime_error(directory + " holds more than 1 GiB. Use `splox-node cp` for that.");
  };
  tree::Send(directory + "/.", records, {limit, [](const std::string&) {}});
  lseek(records, 0, SEEK_SET);

  auto request = sandbox.copyInRequest();
  request.setPath(AsData(path));
  auto started = request.send();
  auto sink = started.getTree();
  auto copied = started.getProcess().waitRequest().send();
  std::string chunk(256 << 10, '\0');
  try {
    for (ssize_t size; (size = ReadSome(records, chunk)) > 0;) {
      auto write = sink.writeRequest();
      write.setBytes(AsData(std::string_view(chunk).substr(0, size)));
      connection.Wait(write.send());
    }
    connection.Wait(sink.endRequest().send());
  } catch (const kj::Exception&) {
    // The process in the sandbox reports the cause.
  }
  connection.Wait(copied);
}

}  // namespace splox::cli
