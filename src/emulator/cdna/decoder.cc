#include "emulator/cdna/decoder.h"

#include <cstring>

#include "support/text.h"

namespace kw::cdna {

tl::expected<const Operation*, Fault> Decoder::Decode(std::string_view image, uint64_t address) {
  const auto unknown = [&](std::string message, std::string text = {}) {
    return tl::unexpected(Fault{.id = "unknown_instruction",
                                .message = std::move(message),
                                .address = address,
                                .instruction = std::move(text)});
  };
  if (address >= image.size() || address % 4 != 0) return unknown("it jumps out of the code");

  // Its length is not known yet, so it is looked for as two words and as one.
  uint64_t both_words = 0;
  const std::string_view bytes = image.substr(address, sizeof both_words);
  std::memcpy(&both_words, bytes.data(), bytes.size());
  const uint64_t first_word = both_words & UINT32_MAX;
  if (const auto found = two_words_.find(both_words); found != two_words_.end())
    return &found->second;
  if (const auto found = one_word_.find(first_word); found != one_word_.end())
    return &found->second;

  if (!disassembler_) {
    auto created = Disassembler::Create(target_, kLanes);
    if (!created) return unknown(created.error().message);
    disassembler_ = std::move(*created);
  }
  const std::optional<Instruction> instruction = disassembler_->Decode(bytes);
  if (!instruction) return unknown(Format("{:#010x} is no instruction", first_word));
  const std::string text(Trim(disassembler_->Print(*instruction, 0)));
  Result<Operation> operation = Prepare(*instruction, text, *target_.family);
  if (!operation) return unknown(operation.error().message, text);
  if (operation->size_bytes == sizeof both_words)
    return &two_words_.emplace(both_words, std::move(*operation)).first->second;
  return &one_word_.emplace(first_word, std::move(*operation)).first->second;
}

}  // namespace kw::cdna
