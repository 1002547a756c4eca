// Converts Cap'n Proto structs to and from the bytes that a record holds.
#pragma once

#include <capnp/any.h>
#include <capnp/message.h>
#include <capnp/serialize.h>

#include <cstring>
#include <string>

namespace splox::gateway::fleet {

template <typename Reader>
std::string Pack(Reader root) {
  capnp::MallocMessageBuilder message;
  message.setRoot(root);
  const auto words = capnp::messageToFlatArray(message);
  return {words.asChars().begin(), words.asChars().end()};
}

template <typename Root>
class Unpacked {
 public:
  explicit Unpacked(const std::string& bytes) : words_(Aligned(bytes)), reader_(words_) {}

  typename Root::Reader get() { return reader_.getRoot<Root>(); }

 private:
  static kj::Array<capnp::word> Aligned(const std::string& bytes) {
    auto words = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
    memcpy(words.asBytes().begin(), bytes.data(), words.asBytes().size());
    return words;
  }

  kj::Array<capnp::word> words_;
  capnp::FlatArrayMessageReader reader_;
};

template <typename Root>
bool AreEqual(const std::string& a, const std::string& b) {
  Unpacked<Root> first(a), second(b);
  return capnp::AnyStruct::Reader(first.get()) == capnp::AnyStruct::Reader(second.get());
}

}  // namespace splox::gateway::fleet
