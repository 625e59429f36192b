/* What each PTX instruction does, under its own name: `mul.lo.s32` is mul_lo_s32. Untyped bits count as unsigned.
 *
 * The approximate forms of division and the square root are exact here.
 */

#include "machine.h"

#define THREAD (warp->first_thread + lane)

/* The first operand becomes `result`, in which a, b and c are the next operands, and A to D the same, untyped. */
#define LANEWISE(name, to, from, result)                                                          \
    INSTRUCTION(name) {                                                                           \
        Register results;                                                                         \
        for (int lane = 0; lane < LANES; lane++) {                                                \
            Value A = OPERAND(1)[lane], B = OPERAND(2)[lane], C = OPERAND(3)[lane], D = OPERAND(4)[lane]; \
            from a = A.from, b = B.from, c = C.from;                                              \
            results[lane].u64 = bits_of_##to(result);                                             \
        }                                                                                         \
        put(OPERAND(0), results, lanes);                                                          \
    }

#define WHOLE_BITS(type) static inline u64 bits_of_##type(type x) { return x; }
#define FLOAT_BITS(type, bits) static inline u64 bits_of_##type(type x) { bits b; memcpy(&b, &x, sizeof x); return b; }
WHOLE_BITS(u8) WHOLE_BITS(u16) WHOLE_BITS(u32) WHOLE_BITS(u64) WHOLE_BITS(s8) WHOLE_BITS(s16) WHOLE_BITS(s32) WHOLE_BITS(s64)
FLOAT_BITS(f16, u16) FLOAT_BITS(f32, u32) FLOAT_BITS(f64, u64)
static inline u64 bits_of_pred(pred x) { return x & 1; }

static void put(Value *target, const Value *results, u32 lanes) {
    if (lanes == ALL_LANES)
        memcpy(target, results, sizeof(Register));
    else
        EACH_LANE(lanes) target[lane] = results[lane];
}

/* Arithmetic */

#define WIDTH(type) (8 * sizeof(type))

#define ANY_TYPE(type)                                 \
    LANEWISE(mov_##type, type, type, a)                \
    LANEWISE(selp_##type, type, type, C.pred ? a : b)  \
    LANEWISE(add_##type, type, type, a + b)            \
    LANEWISE(sub_##type, type, type, a - b)            \
    LANEWISE(neg_##type, type, type, -a)               \
    LANEWISE(setp_eq_##type, pred, type, a == b)       \
    LANEWISE(setp_ne_##type, pred, type, a < b || a > b) \
    LANEWISE(setp_lt_##type, pred, type, a < b)        \
    LANEWISE(setp_le_##type, pred, type, a <= b)       \
    LANEWISE(setp_gt_##type, pred, type, a > b)        \
    LANEWISE(setp_ge_##type, pred, type, a >= b)

#define LOGIC(type)                         \
    LANEWISE(and_##type, type, type, a & b) \
    LANEWISE(or_##type, type, type, a | b)  \
    LANEWISE(xor_##type, type, type, a ^ b) \
    LANEWISE(not_##type, type, type, ~a)

#define WHOLE(type, wide)                                                                                  \
    ANY_TYPE(type)                                                                                         \
    LANEWISE(mul_lo_##type, type, type, (u64)a * b)                                                        \
    LANEWISE(mad_lo_##type, type, type, (u64)a * b + c)                                                    \
    LANEWISE(mul_hi_##type, type, type, (wide)a * b >> WIDTH(type))                                        \
    LANEWISE(mul_wide_##type, u64, type, (wide)a * b)                                                      \
    LANEWISE(mad_wide_##type, u64, type, (wide)a * b + C.u64)                                              \
    LANEWISE(div_##type, type, type, b == 0 ? -1 : (type)-1 < 0 && b == (type)-1 ? -a : a / b)             \
    LANEWISE(rem_##type, type, type, b == 0 ? -1 : (type)-1 < 0 && b == (type)-1 ? 0 : a % b)              \
    LANEWISE(min_##type, type, type, a < b ? a : b)                                                        \
    LANEWISE(max_##type, type, type, a > b ? a : b)                                                        \
    LANEWISE(abs_##type, type, type, a < 0 ? -a : a)                                                       \
    LANEWISE(shl_##type, type, type, B.u32 < WIDTH(type) ? (u64)a << B.u32 : 0)                            \
    LANEWISE(shr_##type, type, type, B.u32 < WIDTH(type) ? a >> B.u32 : -(a < 0))                          \
    LANEWISE(bfe_##type, type, type, (type)((u64)(a >> B.u8) << (WIDTH(type) - C.u8)) >> (WIDTH(type) - C.u8))

#define FLOAT(type, suffix)                                      \
    ANY_TYPE(type)                                               \
    LANEWISE(mul_##type, type, type, a * b)                      \
    LANEWISE(div_##type, type, type, a / b)                      \
    LANEWISE(rcp_##type, type, type, 1 / a)                      \
    LANEWISE(fma_##type, type, type, fma##suffix(a, b, c))       \
    LANEWISE(min_##type, type, type, a < b || b != b ? a : b)    \
    LANEWISE(max_##type, type, type, a > b || b != b ? a : b)    \
    LANEWISE(abs_##type, type, type, fabs##suffix(a))            \
    LANEWISE(copysign_##type, type, type, copysign##suffix(b, a)) \
    LANEWISE(sqrt_##type, type, type, sqrt##suffix(a))           \
    LANEWISE(cvt_rzi_##type##_##type, type, type, trunc(a))      \
    LANEWISE(cvt_rmi_##type##_##type, type, type, floor(a))      \
    LANEWISE(cvt_rzi_s32_##type, s32, type, a != a ? 0 : a >= 0x1p31 ? INT32_MAX : a < -0x1p31 ? INT32_MIN : (s32)a) \
    LANEWISE(cvt_rzi_s64_##type, s64, type, a != a ? 0 : a >= 0x1p63 ? INT64_MAX : a < -0x1p63 ? INT64_MIN : (s64)a) \
    LANEWISE(setp_nan_##type, pred, type, a != a || b != b)      \
    LANEWISE(setp_num_##type, pred, type, a == a && b == b)      \
    LANEWISE(setp_equ_##type, pred, type, !(a < b || a > b))     \
    LANEWISE(setp_neu_##type, pred, type, a != b)                \
    LANEWISE(setp_ltu_##type, pred, type, !(a >= b))             \
    LANEWISE(setp_leu_##type, pred, type, !(a > b))              \
    LANEWISE(setp_gtu_##type, pred, type, !(a <= b))             \
    LANEWISE(setp_geu_##type, pred, type, !(a < b))

WHOLE(u16, u64) WHOLE(u32, u64) WHOLE(u64, unsigned __int128)
WHOLE(s16, s64) WHOLE(s32, s64) WHOLE(s64, __int128)
FLOAT(f32, f) FLOAT(f64, )
LOGIC(pred) LOGIC(u16) LOGIC(u32) LOGIC(u64)
LANEWISE(mov_pred, pred, pred, a)
LANEWISE(mov_u8, u8, u8, a)
LANEWISE(popc_u32, u32, u32, __builtin_popcount(a))
LANEWISE(popc_u64, u32, u64, __builtin_popcountll(a))
LANEWISE(bfi_u32, u32, u32, b ^ ((b ^ (u64)a << C.u8) & ((1ull << D.u8) - 1) << C.u8))
LANEWISE(shf_l_wrap_u32, u32, u32, ((u64)b << 32 | a) << (c & 31) >> 32)
LANEWISE(shf_r_wrap_u32, u32, u32, ((u64)b << 32 | a) >> (c & 31))

static u32 permuted(u64 bytes, u32 selectors) {
    u32 result = 0;
    for (int k = 0; k < 4; k++, selectors >>= 4) {
        s8 byte = bytes >> 8 * (selectors & 7);
        result |= (u32)(u8)(selectors & 8 ? byte >> 7 : byte) << 8 * k;
    }
    return result;
}
LANEWISE(prmt_u32, u32, u32, permuted((u64)b << 32 | a, c))

/* Conversions */

#define CONVERT(to, from) LANEWISE(cvt_##to##_##from, to, from, a)
#define FROM_WHOLE(to) \
    CONVERT(to, u8) CONVERT(to, u16) CONVERT(to, u32) CONVERT(to, u64) CONVERT(to, s8) CONVERT(to, s16) CONVERT(to, s32) CONVERT(to, s64)
FROM_WHOLE(u16) FROM_WHOLE(u32) FROM_WHOLE(u64) FROM_WHOLE(s16) FROM_WHOLE(s32) FROM_WHOLE(s64) FROM_WHOLE(f32) FROM_WHOLE(f64)
LANEWISE(cvt_s8_s64, s64, s64, (s8)a)  /* its register is wider, and takes the sign */
CONVERT(f16, f32) CONVERT(f32, f16) CONVERT(f32, f64) CONVERT(f64, f32)
LANEWISE(cvt_f16x2_f32, u32, f32, bits_of_f16(a) << 16 | bits_of_f16(b))

/* `mov` from and to a pair in braces */
LANEWISE(pack_u32, u32, u16, a | (u32)b << 16)
LANEWISE(pack_u64, u64, u32, a | (u64)b << 32)
#define UNPACK(type)                                         \
    INSTRUCTION(unpack_##type) {                             \
        EACH_LANE(lanes) {                                   \
            type both = OPERAND(2)[lane].type;               \
            OPERAND(0)[lane].u64 = both;                     \
            OPERAND(1)[lane].u64 = both >> WIDTH(type) / 2;  \
        }                                                    \
    }
UNPACK(u32) UNPACK(u64)

/* Memory. A load or a store moves as many values as it has operands beside the address. */

#define ADDRESS(k) (OPERAND(k)[lane].u64 + instruction->offset)
#define GLOBAL(k, bytes, access) in_global(ADDRESS(k), bytes, access, instruction, THREAD)
#define SHARED(k, bytes, access) in_shared(ADDRESS(k), bytes, instruction, THREAD)
#define PARAMETER(k, bytes, access) in_parameters(OPERAND(k)[lane].u32)

#define LOAD(name, type, space)                                             \
    INSTRUCTION(name) {                                                     \
        int count = instruction->count - 1;                                 \
        EACH_LANE(lanes) {                                                  \
            type *values = space(count, count * sizeof(type), READ);        \
            for (int k = 0; k < count; k++)                                 \
                OPERAND(k)[lane].u64 = bits_of_##type(values[k]);           \
        }                                                                   \
    }

#define STORE(name, type, space)                                            \
    INSTRUCTION(name) {                                                     \
        int count = instruction->count - 1;                                 \
        EACH_LANE(lanes) {                                                  \
            type *values = space(0, count * sizeof(type), WRITE);           \
            for (int k = 0; k < count; k++)                                 \
                values[k] = OPERAND(k + 1)[lane].type;                      \
        }                                                                   \
    }

#define MOVES(type)                                                                                      \
    LOAD(ld_param_##type, type, PARAMETER) LOAD(ld_global_##type, type, GLOBAL) LOAD(ld_shared_##type, type, SHARED) \
    STORE(st_global_##type, type, GLOBAL) STORE(st_shared_##type, type, SHARED)
MOVES(u8) MOVES(u16) MOVES(u32) MOVES(u64) MOVES(s8) MOVES(s16) MOVES(s32) MOVES(s64) MOVES(f32) MOVES(f64)

/* The copy is made at once, so the instructions that wait for it have nothing to do. */
INSTRUCTION(cp_async_shared_global) {
    EACH_LANE(lanes) {
        int bytes = OPERAND(2)[lane].u32;
        int copied = instruction->count > 3 ? OPERAND(3)[lane].u32 : bytes;
        char *target = SHARED(0, bytes, WRITE);
        memset(target, 0, bytes);
        if (copied)
            memcpy(target, in_global(OPERAND(1)[lane].u64, copied, READ, instruction, THREAD), copied);
    }
}
INSTRUCTION(cp_async_commit_group) {}
INSTRUCTION(cp_async_wait_group) {}

#define ATOM(name, type, result)                               \
    INSTRUCTION(atom_global_##name##_##type) {                 \
        EACH_LANE(lanes) {                                     \
            type *place = GLOBAL(1, sizeof(type), ATOMIC);     \
            type old = *place;                                 \
            type a = OPERAND(2)[lane].type;                    \
            type b = OPERAND(3)[lane].type;                    \
            *place = result;                                   \
            OPERAND(0)[lane].u64 = bits_of_##type(old);        \
        }                                                      \
    }
#define ATOMS(type)                                                                                            \
    ATOM(add, type, old + a) ATOM(min, type, a < old ? a : old) ATOM(max, type, a > old ? a : old)             \
    ATOM(and, type, old & a) ATOM(or, type, old | a) ATOM(xor, type, old ^ a) ATOM(exch, type, a)              \
    ATOM(cas, type, old == a ? b : old)
ATOMS(u32) ATOMS(u64) ATOMS(s32) ATOMS(s64) ATOM(add, f32, old + a) ATOM(add, f64, old + a)

/* Across a warp */

LANEWISE(shfl_bfly_u32, u32, u32, OPERAND(1)[(lane ^ b) % LANES].u32)
LANEWISE(shfl_idx_u32, u32, u32, OPERAND(1)[b % LANES].u32)
LANEWISE(shfl_up_u32, u32, u32, OPERAND(1)[lane >= b ? lane - b : lane].u32)

#define REDUCE(name, type, first, combined)          \
    INSTRUCTION(name) {                              \
        type total = first;                          \
        for (int lane = 0; lane < LANES; lane++) {   \
            type a = OPERAND(1)[lane].type;          \
            total = combined;                        \
        }                                            \
        EACH_LANE(lanes) OPERAND(0)[lane].u64 = total; \
    }
#define REDUCTIONS(type)                                                       \
    REDUCE(redux_add_##type, type, 0, total + a)                               \
    REDUCE(redux_or_##type, type, 0, total | a)                                \
    REDUCE(redux_and_##type, type, -1, total & a)                              \
    REDUCE(redux_min_##type, type, OPERAND(1)->type, a < total ? a : total)    \
    REDUCE(redux_max_##type, type, OPERAND(1)->type, a > total ? a : total)
REDUCTIONS(u32) REDUCTIONS(s32)
REDUCE(vote_any_pred, pred, 0, total | a)
REDUCE(vote_all_pred, pred, 1, total & a)
REDUCE(vote_ballot_u32, u32, 0, total | (a & 1) << lane)

/* Tensor cores. A register holds an 8 x 8 matrix of halves: lane 4 * row + column / 2 has two neighbours. */

static void load_matrices(Warp *warp, const Instruction *instruction, int transposed) {
    int count = instruction->count - 1;
    u16 matrices[4][8][8];
    for (int lane = 0; lane < 8 * count; lane++)
        memcpy(matrices[lane / 8][lane % 8], SHARED(count, 16, READ), 16);
    for (int k = 0; k < count; k++)
        for (int lane = 0; lane < LANES; lane++) {
            int row = lane / 4;
            int column = lane % 4 * 2;
            u32 low = transposed ? matrices[k][column][row] : matrices[k][row][column];
            u32 high = transposed ? matrices[k][column + 1][row] : matrices[k][row][column + 1];
            OPERAND(k)[lane].u64 = low | high << 16;
        }
}
INSTRUCTION(ldmatrix_m8n8_shared_u16) { load_matrices(warp, instruction, 0); }
INSTRUCTION(ldmatrix_m8n8_trans_shared_u16) { load_matrices(warp, instruction, 1); }

static f32 entry(const Value *matrix, int row, int column) {
    return (Value){.u16 = matrix[4 * row + column / 2].u32 >> 16 * (column % 2)}.f16;
}

/* D = A B + C, in operands 0-3, 4-7, 8-9 and 10-13. Like the hardware, it rounds each sum towards zero. */
INSTRUCTION(mma_m16n8k16_row_col_f32_f16_f16_f32) {
    Register results[4];
    for (int part = 0; part < 4; part++)
        for (int lane = 0; lane < LANES; lane++) {
            int row = lane / 4;
            int column = lane % 4 * 2 + part % 2;
            f64 sum = OPERAND(10 + part)[lane].f32;
            for (int k = 0; k < 16; k++)
                sum += (f64)entry(OPERAND(4 + part / 2 + k / 8 * 2), row, k % 8) * entry(OPERAND(8 + k / 8), column, k % 8);
            results[part][lane].u64 = bits_of_f32(fabs((f32)sum) > fabs(sum) ? nextafterf(sum, 0) : (f32)sum);
        }
    for (int part = 0; part < 4; part++)
        put(OPERAND(part), results[part], lanes);
}
