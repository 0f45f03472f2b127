#include "mca/common/buffer.h"

#include <algorithm>

#include "mca/common/flatten.h"
#include "mca/common/layout_check.h"
#include "ompi/proc/proc.h"

namespace roceway::mca {

void Convertor::prepare(void* base, std::size_t count, ompi_datatype_t* datatype,
                        bool to_send) noexcept {
  // All ranks have one architecture, so the local convertor is the model for any peer.
  const opal_convertor_t* const model = ompi_proc_local()->super.proc_convertor;
  opal_convertor_cleanup(&convertor_);
  blocks_.clear();
  next_block_ = 0;
  if (to_send) {
    opal_convertor_copy_and_prepare_for_send(model, &datatype->super, count, base, 0, &convertor_);
  } else {
    opal_convertor_copy_and_prepare_for_recv(model, &datatype->super, count, base, 0, &convertor_);
  }
}

std::size_t Convertor::pack(MutableBytes out) noexcept {
  iovec piece{out.data(), out.size()};
  std::uint32_t pieces = 1;
  std::size_t size = out.size();
  opal_convertor_pack(&convertor_, &piece, &pieces, &size);
  return size;
}

void Convertor::unpack_by_blocks(Bytes in) noexcept {
  constexpr std::uint32_t kBlocksAtOnce = 64;
  while (!in.empty()) {
    if (next_block_ == blocks_.size()) {
      std::uint32_t count = kBlocksAtOnce;
      std::size_t size = 0;
      blocks_.resize(count);
      opal_convertor_raw(&convertor_, blocks_.data(), &count, &size);
      blocks_.resize(count);
      next_block_ = 0;
      if (count == 0) return;
    }
    iovec& block = blocks_[next_block_];
    auto* const start = static_cast<std::byte*>(block.iov_base);
    const std::size_t size = std::min(in.size(), block.iov_len);
    copy_bytes(start, in.first(size));
    in = in.subspan(size);
    block = {start + size, block.iov_len - size};
    if (block.iov_len == 0) ++next_block_;
  }
}

void Convertor::unpack(Bytes in) noexcept {
  if (misplaces_split_elements()) [[unlikely]] {
    unpack_by_blocks(in);
    return;
  }
  iovec piece{const_cast<std::byte*>(in.data()), in.size()};
  std::uint32_t pieces = 1;
  std::size_t size = in.size();
  opal_convertor_unpack(&convertor_, &piece, &pieces, &size);
}

protocol::Payload Buffer::start_packing(bool to_send) {
  if (gpu_ != nullptr) {
    follow_default_stream(gpu_);
    if (!transfer_) transfer_ = std::make_unique<std::optional<GpuTransfer>>();
    return transfer_->emplace(*gpu_, flatten(base_, count_, to_pack_)).payload();
  }
  if (!convertor_) convertor_ = std::make_unique<Convertor>();
  convertor_->prepare(base_, count_, to_pack_, to_send);
  return {nullptr, size_, convertor_.get()};
}

void Buffer::end_packing() noexcept {
  if (transfer_) transfer_->reset();
  OBJ_RELEASE(to_pack_);
  to_pack_ = nullptr;
}

}  // namespace roceway::mca
