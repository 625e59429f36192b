/* Run a kernel: block after block, and in each the warps in turn, from barrier to barrier.
 *
 * The library stands in for libcuda, so Triton's own launcher calls it.
 */

#include "machine.h"

enum { THREAD_REGISTER, LANE_REGISTER, BLOCK_REGISTER, BLOCKS_REGISTER };

typedef struct {
    const Instruction *instructions;
    const u64 *initial; /* [register]: a constant, or a pattern that shows up a register that was never set */
    int register_count;
} Kernel;

typedef struct {
    u64 instructions;  /* issued, by all warps */
    u64 longest_warp;  /* the most that one warp issued */
    u64 requests;      /* to global memory, by a warp each */
    u64 sectors;       /* that those touched */
    int fault;         /* the first */
    int faulty_instruction;
    int faulty_block;
    int faulty_thread;
} Report;

Report report; /* of the latest launch */

static const Kernel *kernel;
static int block;

void fail(enum Fault fault, const Instruction *instruction, int thread) {
    if (report.fault == NO_FAULT) {
        report.fault = fault;
        report.faulty_instruction = instruction - kernel->instructions;
        report.faulty_block = block;
        report.faulty_thread = thread;
    }
}

/* A request's threads come one after the other, in order. */
void count_access(u64 address, const Instruction *instruction, int thread) {
    static const Instruction *latest;
    static int latest_thread;
    static u64 sectors[LANES];
    static int count;
    if (instruction != latest || thread <= latest_thread || thread / LANES != latest_thread / LANES) {
        report.requests++;
        count = 0;
    }
    latest = instruction;
    latest_thread = thread;
    for (int k = count - 1; k >= 0; k--)
        if (sectors[k] == address / 32)
            return;
    sectors[count++] = address / 32;
    report.sectors++;
}

static u32 lanes_passing_guard(const Warp *warp, const Instruction *instruction) {
    if (instruction->guard < 0)
        return ALL_LANES;
    u32 set = 0;
    for (int lane = 0; lane < LANES; lane++)
        set |= (u32)(warp->registers[instruction->guard][lane].pred & 1) << lane;
    return instruction->guard_value ? set : ~set;
}

/* Of these lanes, those that are furthest behind. Running them first brings a warp together again. */
static u32 hindmost(const Warp *warp, u32 lanes) {
    int least = INT32_MAX;
    EACH_LANE(lanes) least = warp->next[lane] < least ? warp->next[lane] : least;
    u32 found = 0;
    EACH_LANE(lanes) found |= (u32)(warp->next[lane] == least) << lane;
    return found;
}

/* Gives the barrier that the warp has come to, or NULL once it has ended. */
static const Instruction *run_warp(Warp *warp, int warps, u64 *issued) {
    u32 waiting = 0; /* at an instruction that needs the whole warp */
    while (warp->running && report.fault == NO_FAULT) {
        if (waiting == warp->running) {
            waiting = 0;
            if (hindmost(warp, warp->running) != ALL_LANES) {
                fail(DIVERGENCE, kernel->instructions + warp->next[__builtin_ctz(warp->running)], warp->first_thread);
                break;
            }
        }
        u32 together = hindmost(warp, warp->running & ~waiting);
        const Instruction *instruction = kernel->instructions + warp->next[__builtin_ctz(together)];
        for (; instruction->kind == PLAIN || (instruction->kind == COLLECTIVE && together == ALL_LANES); instruction++) {
            instruction->execute(warp, instruction, together & lanes_passing_guard(warp, instruction));
            ++*issued;
        }
        int here = instruction - kernel->instructions;
        if (instruction->kind >= COLLECTIVE && together != ALL_LANES) {
            EACH_LANE(together) warp->next[lane] = here;
            waiting |= together;
            continue;
        }
        ++*issued;
        u32 taking = together & lanes_passing_guard(warp, instruction);
        EACH_LANE(together) warp->next[lane] = instruction->kind == BRANCH && taking >> lane & 1 ? instruction->offset : here + 1;
        if (together == ALL_LANES)
            waiting = 0;
        if (instruction->kind == RETURN)
            warp->running &= ~taking;
        if (instruction->kind == BARRIER || (instruction->kind == WARP_BARRIER && warps == 1))
            return instruction;
    }
    return NULL;
}

static void start_warp(Warp *warp, int blocks) {
    for (int lane = 0; lane < LANES; lane++) {
        warp->registers[THREAD_REGISTER][lane].u64 = warp->first_thread + lane;
        warp->registers[LANE_REGISTER][lane].u64 = lane;
        warp->registers[BLOCK_REGISTER][lane].u64 = block;
        warp->registers[BLOCKS_REGISTER][lane].u64 = blocks;
        warp->next[lane] = 0;
    }
    warp->running = ALL_LANES;
}

static void run_block(Warp *warps, int count) {
    u64 issued[count];
    memset(issued, 0, sizeof issued);
    const Instruction *barrier;
    do {
        barrier = run_warp(warps, count, issued);
        for (int k = 1; k < count; k++) {
            const Instruction *other = run_warp(warps + k, count, issued + k);
            if (other != barrier)
                fail(DIVERGENCE, barrier ? barrier : other, warps[k].first_thread);
        }
        pass_barrier();
    } while (barrier && report.fault == NO_FAULT);
    for (int k = 0; k < count; k++) {
        report.instructions += issued[k];
        report.longest_warp = issued[k] > report.longest_warp ? issued[k] : report.longest_warp;
    }
}

typedef struct {
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
} LaunchConfig;

int cuLaunchKernelEx(const LaunchConfig *config, const Kernel *launched, void **parameters) {
    kernel = launched;
    report = (Report){0};
    int count = config->block[0] / LANES;
    Warp warps[count];
    for (int k = 0; k < count; k++) {
        warps[k].first_thread = k * LANES;
        warps[k].registers = aligned_alloc(64, kernel->register_count * sizeof(Register));
        for (int number = 0; number < kernel->register_count; number++)
            EACH_LANE(ALL_LANES) warps[k].registers[number][lane].u64 = kernel->initial[number];
    }
    begin_launch(parameters, config->shared_bytes);
    for (block = config->grid[0] - 1; block >= 0 && report.fault == NO_FAULT; block--) { /* a GPU promises no order */
        begin_block();
        for (int k = 0; k < count; k++)
            start_warp(warps + k, config->grid[0]);
        run_block(warps, count);
    }
    end_launch();
    for (int k = 0; k < count; k++)
        free(warps[k].registers);
    return 0;
}

int cuCtxGetCurrent(void **context) {
    *context = &report;
    return 0;
}

int cuPointerGetAttribute(u64 *device_address, int attribute, u64 address) {
    *device_address = address;
    return 0;
}
