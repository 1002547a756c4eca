#include "loop/providers/script.h"

#include <algorithm>
#include <span>

#include "loop/json.h"

namespace splox::loop {
namespace {

struct Key {
  std::string_view name;
  Json::value_t type;
  const char* expected;
};

constexpr Key kReplyKeys[] = {{"text", Json::value_t::string, "a string"},
                              {"calls", Json::value_t::array, "an array"}};
constexpr Key kCallKeys[] = {{"name", Json::value_t::string, "a string"},
                             {"arguments", Json::value_t::object, "an object"}};

void CheckKeys(const Json& object, std::span<const Key, 2> keys, const std::string& place) {
  const std::string known =
      ". The keys are " + DumpJson(keys[0].name) + " and " + DumpJson(keys[1].name);
  if (!object.is_object()) throw JsonError(place + " must be an object" + known);
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    const auto key = std::ranges::find(keys, name, &Key::name);
    if (key == keys.end()) {
      throw JsonError(place + " has the unknown key " + DumpJson(name).append(known));
    }
    if (value.type() != key->type) {
      throw JsonError(place + ": " + DumpJson(name) + " must be " + key->expected);
    }
  }
}

Call ReadCall(const Json& call, const std::string& place) {
  CheckKeys(call, kCallKeys, place);
  if (TextMember(call, "name").empty()) throw JsonError(place + " needs the \"name\" of a tool");
  const Json& arguments = Member(call, "arguments");
  return {.name = TextMember(call, "name"),
          .arguments = arguments.is_null() ? "{}" : DumpJson(arguments)};
}

Message ReadReply(const Json& reply, const std::string& place) {
  CheckKeys(reply, kReplyKeys, place);
  Message message{.role = Message::Role::kAssistant, .text = TextMember(reply, "text")};
  for (const Json& call : Member(reply, "calls")) {
    const std::string number = std::to_string(message.calls.size() + 1);
    message.calls.push_back(ReadCall(call, (place + ", call ").append(number)));
  }
  return message;
}

std::vector<Message> ReadReplies(const Json& list, const std::string& whose) {
  if (!list.is_array()) {
    throw JsonError(whose + R"(it must be an array of replies, such as [{"text": "Hello."}])");
  }
  std::vector<Message> replies;
  for (const Json& reply : list) {
    replies.push_back(ReadReply(reply, whose + "reply " + std::to_string(replies.size() + 1)));
  }
  return replies;
}

}  // namespace

Script::Script(std::string_view text, std::string path, const std::string& agent)
    : path_(std::move(path)) {
  try {
    const Json script = ParseJson(text);
    if (!script.is_object()) {
      replies_ = ReadReplies(script, "");
      return;
    }
    for (const auto& [name, list] : script.get_ref<const Json::object_t&>()) {
      std::vector<Message> replies = ReadReplies(list, "for the agent " + DumpJson(name) + ", ");
      if (name == agent) replies_ = std::move(replies);
    }
    if (!script.contains(agent))
      throw JsonError("it has no replies for the agent " + DumpJson(agent));
  } catch (const JsonError& error) {
    throw std::runtime_error("cannot use the script " + path_ + ": " + error.what() + ".");
  }
}

Message Script::Reply(size_t number) const {
  if (number > replies_.size()) {
    throw std::runtime_error("the script " + path_ + " ran out: the run asked for reply " +
                             std::to_string(number) + ", and it holds " +
                             std::to_string(replies_.size()) +
                             ". End it with a reply that has no calls.");
  }
  return replies_[number - 1];
}

}  // namespace splox::loop
