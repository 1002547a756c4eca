// The parser and the writer behind both kinds of JSON value. Programs use them through
//
//   base/json_text.h   splox::Json, which sorts keys, and so is fast however many there are
//   base/exact_json.h  exact::Json, which keeps the order of keys and every digit of an integer
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace splox::json_codec {

// Deeper nesting could overflow the stack of whatever walks the value.
inline constexpr size_t kMostDepth = 200;

struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};

// Returns the position and the cause of a parse error. It leaves out the exception's id, and the
// quoted token, which can be a credential or as long as the input.
inline std::string Describe(const nlohmann::json::exception& error) {
  std::string_view text = error.what();
  text.remove_prefix(text.find("] ") + 2);
  return std::string(text.substr(0, std::min(text.find("; last read"), size_t{200})));
}

// A binary value, which JSON itself lacks, stands for a text that is written as it is.
template <typename Value>
Value Verbatim(std::string_view text) {
  return Value::binary(std::vector<uint8_t>(text.begin(), text.end()));
}

// nlohmann's own builder rounds large integers, has no depth limit, and searches an ordered object
// once for every key that it adds.
template <typename Value>
class Builder {
 public:
  Builder(Value& root, size_t most_depth) : next_(&root), most_depth_(most_depth) {}

  bool null() { return Add(nullptr); }
  bool boolean(bool value) { return Add(value); }
  bool number_integer(int64_t value) { return Add(value); }
  bool number_unsigned(uint64_t value) { return Add(value); }
  bool number_float(double value, const std::string& text) {
    const bool keeps_digits = kIsExact && text.find_first_of(".eE") == std::string::npos;
    return Add(keeps_digits ? Verbatim<Value>(text) : Value(value));
  }
  bool string(std::string& value) { return Add(std::move(value)); }
  bool binary(typename Value::binary_t&) { return false; }
  bool start_object(size_t) { return Open(Value::value_t::object); }
  bool start_array(size_t) { return Open(Value::value_t::array); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }

  bool key(std::string& name) {
    auto& members = open_.back()->template get_ref<typename Value::object_t&>();
    if constexpr (kIsExact) {
      next_ = &members.emplace_back(std::move(name), nullptr).second;
    } else {
      next_ = &members[std::move(name)];
    }
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) {
    throw Error(Describe(error));
  }

 private:
  static constexpr bool kIsExact = std::is_same_v<Value, nlohmann::ordered_json>;

  Value& Slot() {
    return !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *next_;
  }

  bool Add(Value value) {
    Slot() = std::move(value);
    return true;
  }

  bool Open(typename Value::value_t type) {
    if (open_.size() == most_depth_) {
      throw Error("nested more than " + std::to_string(most_depth_) + " levels deep");
    }
    open_.push_back(&(Slot() = Value(type)));
    return true;
  }

  bool Close() {
    open_.pop_back();
    return true;
  }

  Value* next_;  // Where the next value goes, unless an array is open.
  size_t most_depth_;
  std::vector<Value*> open_;
};

// Throws an Error if the text is invalid or nested too deeply.
template <typename Value>
Value Parse(std::string_view text, size_t most_depth) {
  Value root;
  Builder<Value> builder(root, most_depth);
  Value::sax_parse(text, &builder);
  return root;
}

template <typename Value>
bool HoldsVerbatim(const Value& value) {
  if (!value.is_structured()) return value.is_binary();
  return std::any_of(value.begin(), value.end(), HoldsVerbatim<Value>);
}

// Bytes that are not UTF-8 become U+FFFD, where nlohmann's default is to throw.
template <typename Value>
std::string WritePlain(const Value& value) {
  return value.dump(-1, ' ', false, Value::error_handler_t::replace);
}

template <typename Value>
void AppendPieceByPiece(const Value& value, std::string& out) {
  if (value.is_binary()) {
    out.append(value.get_binary().begin(), value.get_binary().end());
  } else if (value.is_structured()) {
    out += value.is_object() ? '{' : '[';
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) out += ',';
      if (value.is_object()) out += WritePlain(Value(item.key())) + ':';
      AppendPieceByPiece(*item, out);
    }
    out += value.is_object() ? '}' : ']';
  } else {
    out += WritePlain(value);
  }
}

// Writes the value on one line.
template <typename Value>
std::string Write(const Value& value) {
  if (!HoldsVerbatim(value)) return WritePlain(value);
  std::string text;
  AppendPieceByPiece(value, text);
  return text;
}

}  // namespace splox::json_codec
