#include "jail/host/link_seal.h"

#include <arpa/inet.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <vector>

#include "base/errors.h"

namespace splox::jail {
namespace {

using TcProgram = std::vector<bpf_insn>;

constexpr int kSourceInAFrame = ETH_HLEN + 12;

// An address in 224.255.0.0/16 whose halves have the same sum as those of `address`, so that one
// can replace the other without a change to any checksum. It is in network order.
uint32_t SealedSource(const std::string& address) {
  constexpr uint32_t kHigh = 0xe0ff, kModulus = 0xffff;
  const uint32_t real = ntohl(inet_addr(address.c_str()));
  return htonl(kHigh << 16 | ((real >> 16) + (real & 0xffff) + kModulus - kHigh) % kModulus);
}

// A program starts with the packet in register 1, and returns register 0.
bpf_insn LoadPacketField(size_t offset) {
  return {BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_1, static_cast<int16_t>(offset), 0};
}

bpf_insn SetRegister(uint8_t target, int32_t value) {
  return {BPF_ALU64 | BPF_MOV | BPF_K, target, 0, 0, value};
}

void AppendReturn(TcProgram& program, int verdict) {
  program.push_back(SetRegister(BPF_REG_0, verdict));
  program.push_back({BPF_JMP | BPF_EXIT, 0, 0, 0, 0});
}

// `test` is BPF_JEQ or BPF_JNE, and compares register 0 with `value`.
void AppendReturnUnless(TcProgram& program, uint8_t test, int32_t value, int verdict) {
  program.push_back({static_cast<uint8_t>(BPF_JMP | BPF_K | test), BPF_REG_0, 0, 2, value});
  AppendReturn(program, verdict);
}

TcProgram JudgeAllButIpv4() {
  TcProgram program{LoadPacketField(offsetof(__sk_buff, protocol))};
  AppendReturnUnless(program, BPF_JNE, htons(ETH_P_ARP), TC_ACT_OK);
  AppendReturnUnless(program, BPF_JEQ, htons(ETH_P_IP), TC_ACT_SHOT);
  return program;
}

TcProgram MarkAndReplaceSource(int32_t mark, uint32_t source) {
  TcProgram program = JudgeAllButIpv4();
  program.push_back(SetRegister(BPF_REG_0, mark));
  program.push_back(
      {BPF_STX | BPF_MEM | BPF_W, BPF_REG_1, BPF_REG_0, offsetof(__sk_buff, mark), 0});
  // bpf_skb_store_bytes(packet, kSourceInAFrame, &source, 4, 0), with `source` on the stack.
  program.insert(program.end(),
                 {{BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, static_cast<int32_t>(source)},
                  SetRegister(BPF_REG_2, kSourceInAFrame),
                  {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_10, 0, 0},
                  {BPF_ALU64 | BPF_ADD, BPF_REG_3, 0, 0, -4},
                  SetRegister(BPF_REG_4, 4),
                  SetRegister(BPF_REG_5, 0),
                  {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_skb_store_bytes}});
  AppendReturnUnless(program, BPF_JEQ, 0, TC_ACT_SHOT);
  AppendReturn(program, TC_ACT_OK);
  return program;
}

TcProgram RequireMark(int32_t mark) {
  TcProgram program = JudgeAllButIpv4();
  program.push_back(LoadPacketField(offsetof(__sk_buff, mark)));
  AppendReturnUnless(program, BPF_JEQ, mark, TC_ACT_SHOT);
  AppendReturn(program, TC_ACT_OK);
  return program;
}

Fd LoadTcProgram(const TcProgram& program) {
  bpf_attr request;
  memset(&request, 0, sizeof request);  // The kernel checks the union's unused bytes too.
  request.prog_type = BPF_PROG_TYPE_SCHED_CLS;
  request.insns = reinterpret_cast<uintptr_t>(program.data());
  request.insn_cnt = program.size();
  request.license = reinterpret_cast<uintptr_t>("");
  return CheckFd(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request),
                 "load the BPF filter of a routed link");
}

// Builds the message by hand, because libnl knows neither "clsact" nor "bpf". The message's one
// page has room for all that is put in it here.
nl_msg* NewTcMessage(int type, tcmsg header, const char* kind) {
  nl_msg* message = nlmsg_alloc_simple(type, NLM_F_CREATE | NLM_F_REPLACE);
  if (message == nullptr) throw std::bad_alloc();
  nlmsg_append(message, &header, sizeof header, NLMSG_ALIGNTO);
  nla_put_string(message, TCA_KIND, kind);
  return message;
}

// It frees the message.
void SendTcMessage(nl_sock* netlink, nl_msg* message) {
  if (const int result = nl_send_sync(netlink, message); result < 0) {
    Fail(std::string("cannot filter a routed link (the kernel needs the modules sch_ingress and "
                     "cls_bpf): ") +
         nl_geterror(result));
  }
}

void AttachTcProgram(nl_sock* netlink, int link, uint32_t direction, const TcProgram& program) {
  const Fd loaded = LoadTcProgram(program);
  const tcmsg filter{.tcm_ifindex = link,
                     .tcm_handle = 1,
                     .tcm_parent = TC_H_MAKE(TC_H_CLSACT, direction),
                     .tcm_info = TC_H_MAKE(1U << 16, htons(ETH_P_ALL))};
  nl_msg* message = NewTcMessage(RTM_NEWTFILTER, filter, "bpf");
  nlattr* options = nla_nest_start(message, TCA_OPTIONS);
  nla_put_u32(message, TCA_BPF_FD, loaded.get());
  nla_put_u32(message, TCA_BPF_FLAGS, TCA_BPF_FLAG_ACT_DIRECT);
  nla_nest_end(message, options);
  SendTcMessage(netlink, message);
}

}  // namespace

void SealLink(nl_sock* netlink, int link, const std::string& address, int32_t mark) {
  const tcmsg hooks{
      .tcm_ifindex = link, .tcm_handle = TC_H_MAKE(TC_H_CLSACT, 0U), .tcm_parent = TC_H_CLSACT};
  SendTcMessage(netlink, NewTcMessage(RTM_NEWQDISC, hooks, "clsact"));
  AttachTcProgram(netlink, link, TC_H_MIN_INGRESS,
                  MarkAndReplaceSource(mark, SealedSource(address)));
  AttachTcProgram(netlink, link, TC_H_MIN_EGRESS, RequireMark(mark));
}

}  // namespace splox::jail
