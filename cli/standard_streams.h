// Blocking I/O on inherited descriptors. Other processes share them, so their blocking mode is
// never changed, and either mode works. The functions of base/descriptors.h fail where they would
// have to wait for a descriptor that does not block.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

namespace splox::cli {

// Nobody reads our output any more. The program ends quietly, as if by SIGPIPE.
struct OutputClosed {};

// Fills any closed standard descriptor, so that the node's socket cannot get its number. Using that
// descriptor still fails.
void ReserveStandardDescriptors();

// The number of bytes, or -errno.
ssize_t ReadSome(int fd, std::span<char> buffer);
ssize_t WriteOutput(int fd, std::string_view bytes);

// Up to the end of the input, or until there are more than `limit` bytes.
std::string ReadInput(int fd, size_t limit);

[[noreturn]] void ThrowInputError(int error);
[[noreturn]] void ThrowOutputError(int error);

// Writes `text` unchanged to standard output.
void Print(std::string_view text);

// Writes "splox-node: " and the escaped message to standard error.
void Notify(std::string_view message);

// Returns `argument`, or for "-" the text on standard input. That text may have 32 MiB at most, and
// comes without a byte order mark or CRLF.
std::string TextOrStdin(const std::string& argument);

}  // namespace splox::cli
