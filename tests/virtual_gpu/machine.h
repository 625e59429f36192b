/* What the scheduler, the memory checks and the instructions share. ptx.py and driver.py mirror these structures. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LANES 32
#define ALL_LANES 0xFFFFFFFFu
#define EACH_LANE(mask) for (int lane = 0; lane < LANES; lane++) if ((mask) >> lane & 1)

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
typedef uint64_t pred;

typedef union {
    u64 u64; u32 u32; u16 u16; u8 u8;
    s64 s64; s32 s32; s16 s16; s8 s8;
    f64 f64; f32 f32; f16 f16;
    pred pred;
} Value;

typedef Value Register[LANES];

typedef struct {
    Register *registers;
    int first_thread;
    int next[LANES]; /* each lane's next instruction */
    u32 running;     /* the lanes that have not returned */
} Warp;

/* What the scheduler must do about an instruction. */
enum Kind { PLAIN, BRANCH, RETURN, COLLECTIVE, WARP_BARRIER, BARRIER };

typedef struct Instruction Instruction;
struct Instruction {
    void (*execute)(Warp *, const Instruction *, u32 lanes);
    s64 offset; /* of an address, or the target of a branch */
    int kind;
    int guard; /* a predicate register, or -1 */
    int guard_value;
    int count;
    int operands[16]; /* registers, in PTX's order. Each constant has a register of its own. */
};

#define INSTRUCTION(name) void name(Warp *warp, const Instruction *instruction, u32 lanes)
#define OPERAND(k) (warp->registers[instruction->operands[k]])

enum Fault { NO_FAULT, OUT_OF_BOUNDS, MISALIGNED, RACE, DIVERGENCE };
enum Access { READ, WRITE, ATOMIC };

void fail(enum Fault fault, const Instruction *instruction, int thread);
void count_access(u64 address, const Instruction *instruction, int thread);

/* Each gives the address to use, which is scratch space after a fault. */
void *in_global(u64 address, int bytes, enum Access access, const Instruction *instruction, int thread);
void *in_shared(u32 address, int bytes, const Instruction *instruction, int thread);
void *in_parameters(int number);

void begin_launch(void **parameters, int shared_bytes);
void begin_block(void);
void pass_barrier(void);
void end_launch(void);
