// Reads the files that a user attaches to a message.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.h"
#include "rpc/node.capnp.h"

namespace splox::cli {

inline constexpr Option kAttachOption{
    "--attach", "FILE", "Put this file in the sandbox; the model also sees an image (repeatable)",
    Option::kRepeated};

class Attachments {
 public:
  Attachments() = default;
  explicit Attachments(std::span<const std::string> paths);

  // Throws if the file cannot be read, or would take the message beyond its limits.
  void Add(const std::string& path);

  // `message` is a RunRequest, or the parameters of Run.send.
  template <typename Builder>
  void WriteTo(Builder& message) const {
    if (!files_.empty()) Write(message.initAttachments(files_.size()));
  }

  bool empty() const { return files_.empty(); }

 private:
  struct File {
    std::string name;
    std::string bytes;
  };

  void Write(capnp::List<rpc::Attachment>::Builder list) const;

  std::vector<File> files_;
};

}  // namespace splox::cli
