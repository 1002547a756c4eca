// Reads the files of an E2B upload as they arrive.
#pragma once

#include "gateway/http/exchange.h"

namespace splox::gateway::e2b {

// The files of a request's body, a piece at a time: the parts of a form, or else the body itself,
// with gzip or without. A part is a file if it has a filename, or is the field "file".
class UploadedFiles {
 public:
  explicit UploadedFiles(Exchange& exchange);
  ~UploadedFiles();

  // Moves to the next file and returns its name, which may be empty. Returns nullopt after the last
  // file.
  asio::awaitable<std::optional<std::string>> Next();

  // Empty at the end of the file.
  asio::awaitable<std::string> ReadPiece();

 private:
  struct Gunzip;

  asio::awaitable<std::string> ReadDecoded();
  asio::awaitable<void> Fill();

  Exchange& exchange_;
  std::string delimiter_;  // Empty unless the body is a form.
  std::unique_ptr<Gunzip> gunzip_;
  std::string unread_ = "\r\n";  // The first delimiter has no line before it.
  bool has_begun_ = false;
};

}  // namespace splox::gateway::e2b
