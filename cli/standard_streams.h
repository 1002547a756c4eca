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

// Keeps a closed standard descriptor from becoming the node's socket. Using it still fails.
void ReserveStandardDescriptors();

// The number of bytes, or -errno.
ssize_t ReadSome(int fd, std::span<char> buffer);
ssize_t WriteOutput(int fd, std::string_view bytes);

// Up to the end of the input, or until there are more than `limit` bytes.
std::string ReadInput(int fd, size_t limit);

[[noreturn]] void ThrowInputError(int error);
[[noreturn]] void ThrowOutputError(int error);

// To standard output, as it is.
void Print(std::string_view text);

// To standard error: "splox-node: " and the escaped message.
void Notify(std::string_view message);

// `argument`, or for "-" the text on standard input: 32 MiB at most, without a BOM or CRLF.
std::string TextOrStdin(const std::string& argument);

}  // namespace splox::cli
