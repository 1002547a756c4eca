#include "gateway/egress/dns_messages.h"

#include <arpa/nameser.h>

namespace splox::gateway {

using std::string_view_literals::operator""sv;

std::optional<DnsQuestion> DnsQuestion::Read(std::string_view query) {
  const auto byte = [query](size_t at) { return static_cast<unsigned char>(query[at]); };
  if (query.size() <= NS_HFIXEDSZ || (byte(2) & 0xf8) != 0 || query.substr(4, 2) != "\0\1"sv)
    return std::nullopt;
  DnsQuestion question;
  size_t at = NS_HFIXEDSZ;
  for (; at < query.size() && byte(at) != 0 && byte(at) <= NS_MAXLABEL; at += 1 + byte(at))
    question.name.append(query.substr(at + 1, byte(at))).append(".");
  if (at + 1 + NS_QFIXEDSZ > query.size() || byte(at) != 0) return std::nullopt;
  question.wants_ipv4 = query.substr(at + 1, NS_QFIXEDSZ) == "\0\1\0\1"sv;
  question.start = query.substr(0, at + 1 + NS_QFIXEDSZ);
  return question;
}

std::string DnsQuestion::Answer(uint32_t address) const {
  constexpr int kAuthoritativeAnswer = 0x84, kRecursionDesired = 0x01, kRecursionAvailable = 0x80;
  const bool has_record = address != 0 && wants_ipv4;
  std::string answer = start;
  answer[2] = static_cast<char>(kAuthoritativeAnswer | (start[2] & kRecursionDesired));
  answer[3] =
      static_cast<char>(kRecursionAvailable | (address == 0 ? ns_r_nxdomain : ns_r_noerror));
  answer.replace(6, 6, has_record ? "\0\1\0\0\0\0"sv : "\0\0\0\0\0\0"sv);
  if (!has_record) return answer;
  // The question's name, the type A, the class IN, five seconds to live, and four bytes.
  answer += "\xc0\x0c\0\1\0\1\0\0\0\5\0\4"sv;
  for (int shift = 24; shift >= 0; shift -= 8) answer += static_cast<char>(address >> shift);
  return answer;
}

}  // namespace splox::gateway
