// What the host gets when it reads from the GPU.
#pragma once
#include "follow.h"

namespace values {

// How many rows the result of `nonzero`, `unique` or `nms` has.
inline int64_t count_results(const Call &call) {
    const Tensor &input = call.inputs.at(0);
    bool is_whole = can_read(call.op, input);
    Tensor known = is_whole ? store.read(input) : store.sample(input).draw(SAMPLE_SIZE);
    IValue dim = call.argument("dim");
    // For booleans, `_unique` counts the true ones too.
    if (call.op.name == "nonzero" || (input.scalar_type() == at::kBool && call.op.has("_unique")))
        return std::llround(known.count_nonzero().item<double>() * input.numel() /
                            std::max<int64_t>(known.numel(), 1));
    if (!is_whole && dim.isInt()) return input.size(dim.toInt());
    Call rest = call;
    rest.arguments[0] = known;
    Tensor result = run_on_cpu(call.op, is_whole ? rest.on_host(true) : rest.arguments, 0).at(0);
    return dim.isInt() ? result.size(dim.toInt()) : result.numel();
}

// The one value that the op's kernel will read.
inline Tensor answer_for(const Call &call) {
    if (call.op.kind == Kind::Counting) return at::empty({}, at::kLong).fill_(count_results(call));
    const Tensor &left = call.inputs.at(0), &right = call.inputs.back();
    if (call.op.name != "equal") return store.read(left).clone();
    bool is_whole = can_read(call.op, left) && can_read(call.op, right);
    auto known = [&](const Tensor &t) {
        return is_whole ? store.read(t) : store.sample(t).draw(SAMPLE_SIZE);
    };
    return known(left).eq(known(right)).all();
}

inline void copy_to_host(const Tensor &to, const Tensor &from) {
    if (store.has_bytes(from) || to.numel() <= SAMPLE_SIZE || !to.is_non_overlapping_and_dense()) {
        to.copy_(store.read(from));
        return;
    }
    // In parts, so that the host never needs twice the tensor's memory.
    Tensor sample = store.sample(from).draw(SAMPLE_SIZE).to(to.scalar_type());
    for (const Tensor &part : to.as_strided({to.numel()}, {1}).split(SAMPLE_SIZE))
        part.copy_(cycle(sample, part.numel()));
}

}  // namespace values
