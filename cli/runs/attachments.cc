#include "cli/runs/attachments.h"

#include <fcntl.h>
#include <kj/io.h>
#include <sys/stat.h>

#include <cstring>
#include <stdexcept>
#include <utility>

#include "cli/standard_streams.h"
#include "rpc/attachment_limits.h"
#include "rpc/wire.h"

namespace splox::cli {

Attachments::Attachments(std::span<const std::string> paths) {
  for (const std::string& path : paths) Add(path);
}

void Attachments::Add(const std::string& path) {
  const auto refusal = [&](const std::string& why) {
    return std::runtime_error("cannot attach " + path + ": " + why);
  };
  // Without O_NONBLOCK, opening a FIFO would wait for its writer.
  const kj::AutoCloseFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (file.get() < 0 || fstat(file, &status) < 0) throw refusal(std::string(strerror(errno)) + ".");
  if (!S_ISREG(status.st_mode)) {
    throw refusal("it is not a regular file. Copy a directory with `splox-node cp`.");
  }
  size_t room = rpc::kMostAttachedBytes;
  for (const File& each : files_) room -= each.bytes.size();
  if (files_.size() == rpc::kMostAttachments || std::cmp_greater(status.st_size, room)) {
    throw refusal(rpc::kAttachmentLimits);
  }
  std::string bytes = ReadInput(file, room);
  if (bytes.size() > room) throw refusal(rpc::kAttachmentLimits);
  files_.push_back({path.substr(path.rfind('/') + 1), std::move(bytes)});
}

void Attachments::Write(capnp::List<rpc::Attachment>::Builder list) const {
  for (size_t i = 0; i < files_.size(); ++i) {
    list[i].setName(AsText(files_[i].name));
    list[i].setBytes(AsData(files_[i].bytes));
  }
}

}  // namespace splox::cli
