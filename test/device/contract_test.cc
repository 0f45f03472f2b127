#include "test/device/contract.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "test/device/posting.h"

namespace roceway::test {

using device::Access;
using device::SendRequest;
using enum device::CompletionStatus;
using enum device::WorkKind;

void DeviceContract::SetUp() {
  std::string reason;
  rig = GetParam().make(reason);
  if (!rig) GTEST_SKIP() << reason;
  link = connect(a(), b());
}

bool DeviceContract::await(const std::vector<device::Completion>& completions, std::size_t count) {
  return rig->run_until([&] { return completions.size() >= count; }, 30s);
}

void DeviceContract::linger() {
  rig->run_until([] { return false; }, 5ms);
}

void DeviceContract::expect_failure(const SendRequest& request, const Buffer& target) {
  const Data target_before = target.data;
  const Data local_before{request.buffer.begin(), request.buffer.end()};
  a().sent.clear();
  post(connect(a(), b()).a, request);
  ASSERT_TRUE(await(a().sent, 1));
  EXPECT_NE(a().sent[0].status, kOk);
  EXPECT_EQ(target.data, target_before);
  EXPECT_EQ(Data(request.buffer.begin(), request.buffer.end()), local_before);
}

void DeviceContract::expect_refusal(const SendRequest& request, const Buffer& target,
                                    device::CompletionStatus status) {
  expect_failure(request, target);
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses{status});
}

namespace {

constexpr const char* kRefusalLost = "the network may lose the only NAK";

std::vector<std::size_t> sizes_for(const Station& station) {
  const std::size_t mtu = station.mtu;
  const auto large = std::min<std::size_t>(300'001, station.device.capabilities().max_message);
  return {0, 1, 2, 3, 4, 5, mtu - 1, mtu, mtu + 1, 2 * mtu, 2 * mtu + 1, 3 * mtu - 1, large};
}

TEST_P(DeviceContract, MessagesAreCountedAndHaveNoCompletionsOfTheirOwn) {
  constexpr std::size_t kCount = 5;
  for (std::size_t i = 0; i < kCount; ++i) post_receive(b(), 2000);
  for (std::size_t i = 0; i < kCount; ++i) {
    Buffer& message = a().add(pattern(1 + 400 * i, i));
    ASSERT_TRUE(link.a->post_message(message.data, message.lkey));
  }
  link.a->request_ack();
  ASSERT_TRUE(rig->run_until([&] { return a().acknowledged >= kCount; }, 30s));
  ASSERT_TRUE(await(b().received, kCount));
  linger();
  EXPECT_EQ(a().acknowledged, kCount);
  EXPECT_TRUE(a().sent.empty());
  for (std::size_t i = 0; i < kCount; ++i) {
    EXPECT_EQ(message_of(b().received[i]), pattern(1 + 400 * i, i));
  }
}

TEST_P(DeviceContract, SendsOfEverySizeArriveWholeAndInOrder) {
  const auto sizes = sizes_for(a());
  for (std::size_t i = 0; i < sizes.size(); ++i) post_receive(b(), sizes.back());
  for (const std::size_t size : sizes) post(link.a, a().add(pattern(size, size)).request(kSend));
  ASSERT_TRUE(await(a().sent, sizes.size()) && await(b().received, sizes.size()));
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(sizes.size(), kOk));
  EXPECT_EQ(outcomes(b().received), CompletionStatuses(sizes.size(), kOk));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    SCOPED_TRACE(sizes[i]);
    EXPECT_EQ(buffer_of(a().sent[i]).data.size(), sizes[i]);
    EXPECT_EQ(a().sent[i].qpn, link.a->info().qpn);
    EXPECT_EQ(b().received[i].qpn, link.b->info().qpn);
    EXPECT_EQ(b().received[i].kind, kReceive);
    EXPECT_FALSE(b().received[i].immediate);
    EXPECT_EQ(message_of(b().received[i]), pattern(sizes[i], sizes[i]));
  }
}

TEST_P(DeviceContract, ConnectionsShareTheReceivesAndEachKeepsItsOrder) {
  constexpr std::size_t kSends = 2 * 70;
  const std::array links{link, connect(a(), b())};
  const std::size_t receives = kSends + links.size() * b().device.capabilities().own_receives;
  Buffer& pool = b().add(Data(8 * receives));
  for (std::size_t i = 0; i < receives; ++i) {
    const MutableBytes slot = std::span{pool.data}.subspan(8 * i, 8);
    ASSERT_TRUE(b().device.post_receive({slot.data(), slot, pool.lkey}));
  }
  Buffer& source = a().add(pattern(8 * kSends));
  std::map<Qpn, Data> expected;
  for (std::size_t i = 0; i < kSends; ++i) {
    SendRequest request = source.request(kSend);
    request.buffer = request.buffer.subspan(8 * i, 8);
    post(links[i % 2].a, request);
    std::ranges::copy(request.buffer, std::back_inserter(expected[links[i % 2].b->info().qpn]));
  }
  ASSERT_TRUE(await(a().sent, kSends) && await(b().received, kSends));
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(kSends, kOk));
  std::map<Qpn, Data> arrived;
  for (const device::Completion& receive : b().received) {
    std::copy_n(static_cast<const std::byte*>(receive.context), receive.length,
                std::back_inserter(arrived[receive.qpn]));
  }
  EXPECT_EQ(arrived, expected);
}

TEST_P(DeviceContract, ImmediateDataComesWithASend) {
  for (const std::uint32_t size : {0U, 9U, 2 * a().mtu + 1}) {
    b().received.clear();
    post_receive(b(), size);
    SendRequest request = a().add(pattern(size)).request(kSend);
    request.immediate = size;
    post(link.a, request);
    ASSERT_TRUE(await(b().received, 1));
    EXPECT_EQ(b().received[0].immediate, size);
    EXPECT_EQ(message_of(b().received[0]), pattern(size));
  }
}

TEST_P(DeviceContract, WritesChangeTheirRangeAndNothingElse) {
  for (const std::size_t size : sizes_for(a())) {
    SCOPED_TRACE(size);
    a().sent.clear();
    Buffer& target = b().add(pattern(size + 10, 2));
    Buffer& source = a().add(pattern(size));
    Data expected = target.data;
    copy_bytes(&expected[3], source.data);
    post(link.a, source.request(kWrite, target, 3));
    ASSERT_TRUE(await(a().sent, 1));
    EXPECT_EQ(outcomes(a().sent), CompletionStatuses{kOk});
    EXPECT_EQ(a().sent[0].kind, kWrite);
    EXPECT_EQ(target.data, expected);
  }
  EXPECT_TRUE(b().received.empty());
}

TEST_P(DeviceContract, WriteWithImmediateUsesAReceiveAndLeavesItsBufferAlone) {
  const Buffer& receive = post_receive(b(), 16);
  Buffer& target = b().add(Data(2 * a().mtu + 5));
  SendRequest request = a().add(pattern(target.data.size())).request(kWrite, target);
  request.immediate = 0x1122'3344;
  post(link.a, request);
  ASSERT_TRUE(await(b().received, 1));
  EXPECT_EQ(b().received[0].kind, kReceiveOfWrite);
  EXPECT_EQ(b().received[0].context, &receive);
  EXPECT_EQ(b().received[0].immediate, 0x1122'3344U);
  EXPECT_EQ(b().received[0].length, target.data.size());
  EXPECT_EQ(target.data, pattern(target.data.size()));
  EXPECT_EQ(receive.data, Data(16));
}

TEST_P(DeviceContract, ReadsOfEverySizeBringTheirRange) {
  const auto sizes = sizes_for(a());
  const Buffer& source = b().add(pattern(sizes.back() + 3));
  for (const std::size_t size : sizes) post(link.a, a().add(Data(size)).request(kRead, source, 3));
  ASSERT_TRUE(await(a().sent, sizes.size()));
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(sizes.size(), kOk));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto start = source.data.begin() + 3;
    EXPECT_EQ(buffer_of(a().sent[i]).data, Data(start, start + sizes[i])) << sizes[i];
  }
}

TEST_P(DeviceContract, EachReadSeesTheWriteBeforeIt) {
  constexpr std::size_t kPairs = 100;
  constexpr std::size_t kSize = 8 * kPairs;
  const Buffer& remote = b().add(Data(kSize));
  Buffer& source = a().add(pattern(kSize));
  Buffer& copy = a().add(Data(kSize));
  std::vector<SendRequest> chain;
  for (std::size_t offset = 0; offset < kSize; offset += 8) {
    for (SendRequest request :
         {source.request(kWrite, remote, offset), copy.request(kRead, remote, offset)}) {
      request.buffer = request.buffer.subspan(offset, 8);
      chain.push_back(request);
    }
  }
  ASSERT_EQ(link.a->post_send(chain), chain.size());
  ASSERT_TRUE(await(a().sent, chain.size()));
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(chain.size(), kOk));
  EXPECT_EQ(copy.data, source.data);
}

TEST_P(DeviceContract, AtomicsApplyInOrderAndReturnTheOldValue) {
  if (!b().device.capabilities().atomics) GTEST_SKIP() << "the device has no atomics";
  constexpr std::uint64_t kAdds = 40;  // More than a peer serves at once.
  constexpr std::uint64_t kStep = 0x1'0000'0003;
  const Buffer& word = b().add(Data(8));
  const auto apply = [&](device::WorkKind kind, std::uint64_t operand, std::uint64_t compare) {
    SendRequest request = a().add(pattern(8)).request(kind, word);
    request.operand = operand;
    request.compare = compare;
    post(link.a, request);
  };
  for (std::uint64_t i = 0; i < kAdds; ++i) apply(kFetchAdd, kStep, 0);
  apply(kCompareSwap, 5, 1);
  apply(kCompareSwap, 7, kAdds * kStep);
  ASSERT_TRUE(await(a().sent, kAdds + 2));
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(kAdds + 2, kOk));
  for (std::uint64_t i = 0; i < kAdds + 2; ++i) {
    EXPECT_EQ(buffer_of(a().sent[i]).word(), std::min(i, kAdds) * kStep) << i;
  }
  EXPECT_EQ(word.word(), 7U);
}

TEST_P(DeviceContract, FencedSendCarriesWhatTheReadBeforeItBrought) {
  for (const std::size_t size : {std::size_t{8}, sizes_for(a()).back()}) {
    SCOPED_TRACE(size);
    b().received.clear();
    const Buffer& source = b().add(pattern(size));
    post_receive(b(), size);
    Buffer& relay = a().add(Data(size));
    std::array chain{relay.request(kRead, source), relay.request(kSend)};
    chain[1].fenced = true;
    ASSERT_EQ(link.a->post_send(chain), 2U);
    ASSERT_TRUE(await(b().received, 1));
    EXPECT_EQ(message_of(b().received[0]), source.data);
  }
}

TEST_P(DeviceContract, UnsignalledRequestsOfAChainTakeEffectWithoutCompletions) {
  const Buffer& target = b().add(Data(8 * 20));
  Buffer& source = a().add(pattern(8 * 20));
  std::vector<SendRequest> chain;
  for (std::size_t i = 0; i < 20; ++i) {
    SendRequest& request = chain.emplace_back(source.request(kWrite, target, 8 * i));
    request.buffer = request.buffer.subspan(8 * i, 8);
    request.context = request.buffer.data();
    request.signalled = i == 19;
  }
  ASSERT_EQ(link.a->post_send(chain), chain.size());
  ASSERT_TRUE(await(a().sent, 1));
  linger();
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses{kOk});
  EXPECT_EQ(a().sent[0].context, chain.back().context);
  EXPECT_EQ(target.data, source.data);
}

TEST_P(DeviceContract, FullSendQueueTakesMoreOnceRequestsComplete) {
  device::RcQueuePair* const shallow = connect(a(), b(), {.depth = 4}).a;
  const std::vector chain(64, a().add(pattern(8)).request(kWrite, b().add(Data(8))));
  const std::size_t taken = shallow->post_send(chain);
  ASSERT_GE(taken, 4U);  // A provider may round the depth up.
  ASSERT_LT(taken, chain.size());
  EXPECT_EQ(shallow->post_send(chain), 0U);
  ASSERT_TRUE(await(a().sent, taken));
  EXPECT_EQ(shallow->post_send(chain), taken);
  ASSERT_TRUE(await(a().sent, 2 * taken));
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(2 * taken, kOk));
}

TEST_P(DeviceContract, SendWaitsForAReceiveToBePosted) {
  const std::size_t size = 3 * a().mtu;
  for (unsigned i = 0; i < 2; ++i) post(link.a, a().add(pattern(size, i)).request(kSend));
  for (unsigned i = 0; i < 2; ++i) {
    linger();
    EXPECT_EQ(a().sent.size(), i);
    post_receive(b(), size);
    ASSERT_TRUE(await(a().sent, i + 1) && await(b().received, i + 1));
    EXPECT_EQ(message_of(b().received[i]), pattern(size, i));
  }
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(2, kOk));
}

TEST_P(DeviceContract, MessageLongerThanItsReceiveFailsAtBothEnds) {
  if (rig->loses_refusals()) GTEST_SKIP() << kRefusalLost;
  const std::size_t room = a().mtu + 8;
  Buffer& buffer = b().add(Data(2 * room));
  ASSERT_TRUE(b().device.post_receive({&buffer, std::span{buffer.data}.first(room), buffer.lkey}));
  post(link.a, a().add(pattern(room + 1)).request(kSend));
  ASSERT_TRUE(await(a().sent, 1) && await(b().received, 1));
  EXPECT_EQ(Data(buffer.data.begin() + room, buffer.data.end()), Data(room));
  if (const char* const how = rig->departure(b(), Rule::kLongMessageIsALengthError)) {
    EXPECT_NE(a().sent[0].status, kOk);
    EXPECT_NE(b().received[0].status, kOk);
    GTEST_SKIP() << how;
  }
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses{kInvalidRequest});
  EXPECT_EQ(outcomes(b().received), CompletionStatuses{kLocalLength});
}

TEST_P(DeviceContract, WrongKeyRangeOrRightIsRefusedAndTouchesNothing) {
  if (rig->loses_refusals()) GTEST_SKIP() << kRefusalLost;
  for (const device::WorkKind kind : {kWrite, kRead, kFetchAdd, kCompareSwap}) {
    const bool atomic = kind > kRead;
    if (atomic && !b().device.capabilities().atomics) continue;
    SCOPED_TRACE(testing::Message() << "kind " << static_cast<int>(kind));
    const std::size_t size = atomic ? 8 : 3 * a().mtu;
    Buffer& local = a().add(pattern(size));
    const auto refuse = [&](const char* why, SendRequest request, const Buffer& target) {
      SCOPED_TRACE(why);
      request.operand = 1;
      expect_refusal(request, target, kRemoteAccess);
    };
    Buffer& target = b().add(Data(size));
    SendRequest request = local.request(kind, target);
    request.rkey = Rkey{~static_cast<std::uint32_t>(target.rkey)};
    refuse("unknown key", request, target);
    request.rkey = b().add(Data(size)).rkey;
    refuse("another region's key", request, target);
    refuse("past the end", local.request(kind, target, atomic ? 8 : 1), target);
    refuse("before the start", local.request(kind, target, -std::size_t{8}), target);
    request = local.request(kind, target);
    request.remote_address = -std::uint64_t{8};
    refuse("around the address space", request, target);

    const Access others = kind == kWrite  ? Access::kRemoteRead | Access::kRemoteAtomic
                          : kind == kRead ? Access::kRemoteWrite | Access::kRemoteAtomic
                                          : Access::kRemoteWrite | Access::kRemoteRead;
    const Buffer& guarded = b().add(Data(size), Access::kLocalWrite | others);
    refuse("no right", local.request(kind, guarded), guarded);
    b().deregister(target);
    refuse("stale key", local.request(kind, target), target);
  }
}

TEST_P(DeviceContract, MisalignedAtomicIsRefused) {
  if (rig->loses_refusals()) GTEST_SKIP() << kRefusalLost;
  if (!b().device.capabilities().atomics) GTEST_SKIP() << "the device has no atomics";
  const Buffer& target = b().add(Data(16));
  SendRequest request = a().add(pattern(8)).request(kFetchAdd, target, 4);
  request.operand = 1;
  expect_refusal(request, target, kInvalidRequest);
}

TEST_P(DeviceContract, BufferThatIsNotRegisteredForItsUseFailsLocally) {
  constexpr std::size_t kSize = 500;  // Too long to go inline, which needs no key.
  const Buffer& target = b().add(pattern(kSize, 2));
  Buffer& read_only = a().add(pattern(kSize), Access::kNone);
  expect_refusal(read_only.request(kRead, target), target, kLocalProtection);
  a().deregister(read_only);
  expect_failure(read_only.request(kWrite, target), target);
  if (const char* const how = rig->departure(a(), Rule::kBadSourceKeyIsAProtectionError)) {
    GTEST_SKIP() << how;
  }
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses{kLocalProtection});
}

TEST_P(DeviceContract, RequestsBehindAFailedOneAreFlushed) {
  if (rig->loses_refusals()) GTEST_SKIP() << kRefusalLost;
  const Buffer& before = b().add(Data(8));
  const Buffer& behind = b().add(Data(8));
  Buffer& source = a().add(pattern(8));
  std::array chain{source.request(kWrite, before), source.request(kWrite, behind, 1),
                   source.request(kWrite, behind)};
  chain[1].signalled = chain[2].signalled = false;
  ASSERT_EQ(link.a->post_send(chain), 3U);
  ASSERT_TRUE(await(a().sent, 3));
  post(link.a, chain[2]);
  post(link.b, b().add(Data(8)).request(kSend));
  ASSERT_TRUE(await(a().sent, 4) && await(b().sent, 1));
  EXPECT_EQ(outcomes(a().sent), (CompletionStatuses{kOk, kRemoteAccess, kFlushed, kFlushed}));
  EXPECT_EQ(outcomes(b().sent), CompletionStatuses{kFlushed});
  EXPECT_EQ(before.data, source.data);
  EXPECT_EQ(behind.data, Data(8));
  if (const char* const how = rig->departure(b(), Rule::kResponderReportsItsFailure)) {
    GTEST_SKIP() << how;
  }
  ASSERT_TRUE(await(b().failures, 1));
  EXPECT_EQ(outcomes(b().failures), CompletionStatuses{kRemoteAccess});
  EXPECT_EQ(b().failures[0].qpn, link.b->info().qpn);
}

TEST_P(DeviceContract, AbortFlushesWhatIsPosted) {
  for (int i = 0; i < 3; ++i) post(link.a, a().add(pattern(8)).request(kSend));
  link.a->abort();
  ASSERT_TRUE(await(a().sent, 3));
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(3, kFlushed));
}

TEST_P(DeviceContract, RequestsToAnAbortedQueuePairExceedTheirRetries) {
  const Connection hasty = connect(a(), b(), {.timeout = 10ms});
  hasty.b->abort();
  const Buffer& target = b().add(Data(8));
  for (int i = 0; i < 2; ++i) post(hasty.a, a().add(pattern(8)).request(kWrite, target));
  ASSERT_TRUE(await(a().sent, 2));
  EXPECT_EQ(outcomes(a().sent), (CompletionStatuses{kRetryExceeded, kFlushed}));
  EXPECT_EQ(target.data, Data(8));
}

TEST_P(DeviceContract, DestroyedQueuePairCompletesNothingAndSparesTheOthers) {
  const Connection doomed = connect(a(), b());
  post(doomed.a, a().add(pattern(8)).request(kSend));
  a().destroy(*doomed.a);
  post(link.a, a().add(Data(8)).request(kRead, b().add(pattern(8))));
  ASSERT_TRUE(await(a().sent, 1));
  linger();
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses{kOk});
  EXPECT_EQ(a().sent[0].kind, kRead);
}

TEST_P(DeviceContract, DatagramArrivesWithItsSourceOnlyIfItsQkeyIsRight) {
  if (!a().device.capabilities().datagrams) GTEST_SKIP() << "the device has no datagrams";
  if (rig->lossy()) GTEST_SKIP() << "the network may lose a datagram";
  constexpr Qkey kQkey{0x1a2b'3c4d};
  const auto from = a().device.create_ud(kQkey);
  const auto to = b().device.create_ud(kQkey);
  const std::array<std::size_t, 3> sizes{0, a().mtu, 7};
  for (int i = 0; i < 4; ++i) ASSERT_TRUE(to->post_receive(b().add(Data(a().mtu)).receive()));
  const SendRequest stray = a().add(pattern(3)).request(kSend);
  ASSERT_EQ(from->post_send({a().path_to(b()), to->qpn(), Qkey{1}}, {&stray, 1}), 1U);
  std::vector<SendRequest> requests;
  for (const std::size_t size : sizes) {
    requests.push_back(a().add(pattern(size)).request(kSend));
    if (size == 7) requests.back().immediate = 42;
  }
  ASSERT_EQ(from->post_send({a().path_to(b()), to->qpn(), kQkey}, requests), sizes.size());
  ASSERT_TRUE(await(a().sent, 4) && await(b().received, 3));
  linger();
  EXPECT_EQ(outcomes(a().sent), CompletionStatuses(4, kOk));
  ASSERT_EQ(outcomes(b().received), CompletionStatuses(3, kOk));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const device::Completion& arrival = b().received[i];
    EXPECT_EQ(message_of(arrival), pattern(sizes[i]));
    EXPECT_EQ(arrival.immediate, sizes[i] == 7 ? std::optional{42U} : std::nullopt);
    EXPECT_EQ(arrival.qpn, to->qpn());
    EXPECT_EQ(arrival.source, from->qpn());
    EXPECT_TRUE(arrival.path == b().path_to(a()));
  }
}

}  // namespace
}  // namespace roceway::test
