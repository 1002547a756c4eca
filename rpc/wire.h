// Converts between Cap'n Proto's values and the standard library's.
#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <cstring>
#include <string>
#include <string_view>

namespace splox {

inline std::string FromWire(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
inline std::string FromWire(capnp::Data::Reader data) { return {data.begin(), data.end()}; }

inline capnp::Text::Reader AsText(const std::string& text) { return {text.c_str(), text.size()}; }
inline capnp::Data::Reader AsData(std::string_view bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

inline std::string_view AsView(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
inline std::string_view AsView(capnp::Data::Reader bytes) {
  return {bytes.asChars().begin(), bytes.size()};
}

// The message of a failed call, without the prefixes that Cap'n Proto adds at each hop.
inline std::string ReasonOf(const kj::Exception& failure) {
  constexpr std::string_view kPrefix = "remote exception: ";
  std::string_view text = failure.getDescription().cStr();
  while (text.starts_with(kPrefix)) text.remove_prefix(kPrefix.size());
  return std::string(text);
}

inline std::string Serialize(capnp::MessageBuilder& message) {
  return FromWire(capnp::Data::Reader(capnp::messageToFlatArray(message).asBytes()));
}

// Calls `read` with the root of a serialized message.
template <typename Root, typename Read>
auto Deserialize(const std::string& bytes, Read read) {
  auto words = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
  memcpy(words.asBytes().begin(), bytes.data(), words.asBytes().size());
  capnp::FlatArrayMessageReader message(words);
  return read(message.getRoot<Root>());
}

}  // namespace splox
