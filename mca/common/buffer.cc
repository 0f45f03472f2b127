#include "mca/common/buffer.h"

#include "ompi/proc/proc.h"

namespace roceway::mca {

void Convertor::prepare(void* base, std::size_t count, ompi_datatype_t* datatype,
                        bool to_send) noexcept {
  // All ranks have one architecture, so the local convertor is the model for any peer.
  const opal_convertor_t* const model = ompi_proc_local()->super.proc_convertor;
  opal_convertor_cleanup(&convertor_);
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

void Convertor::unpack(Bytes in) noexcept {
  iovec piece{const_cast<std::byte*>(in.data()), in.size()};
  std::uint32_t pieces = 1;
  std::size_t size = in.size();
  opal_convertor_unpack(&convertor_, &piece, &pieces, &size);
}

}  // namespace roceway::mca
