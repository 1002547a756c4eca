#include "cli/failure.h"

#include <kj/exception.h>

#include "rpc/wire.h"

namespace splox::cli {
namespace {

std::string Describe(const kj::Exception& exception) {
  constexpr std::string_view kRemote = "remote exception: ";
  std::string_view text = exception.getDescription().cStr();
  if (!text.starts_with(kRemote) && exception.getType() == kj::Exception::Type::DISCONNECTED) {
    return "the node closed the connection: it was shut down, it failed, or it does not admit this "
           "client. Its log says which.";
  }
  if (const size_t alert = text.find(" alert ");
      text.starts_with("OpenSSL") && alert != text.npos) {
    text.remove_prefix(alert + 7);
    return "the node refused the identity: " + std::string(text.substr(0, text.find('\n'))) + ".";
  }
  return ReasonOf(exception);
}

}  // namespace

UsageError BadValue(std::string_view option, std::string_view value, std::string_view expected) {
  return UsageError(std::string(option) + " takes " + std::string(expected) + ", not \"" +
                    std::string(value) + "\".");
}

std::string DescribeCurrentException() {
  try {
    throw;
  } catch (const kj::Exception& exception) {
    return Describe(exception);
  } catch (const std::exception& exception) {
    return exception.what();
  }
}

}  // namespace splox::cli
