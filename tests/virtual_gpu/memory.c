/* Memory, and the checks on each access: bounds, alignment and races.
 *
 * Time is counted in epochs, which each block and each barrier advance. Two accesses to an element race if one
 * writes, and they come from different blocks, or from different threads in one epoch. So a race is found
 * whichever order the threads happen to run in.
 */

#include "machine.h"

#define SEVERAL_THREADS (-1)
#define ANY_ATOMIC (-2)

typedef struct {
    u32 epoch; /* 0 for never */
    int thread;
} Visit;

typedef struct {
    Visit read;
    Visit write;
} History;

typedef struct {
    u64 start;
    u64 stop;
    u64 element_bytes;
    History *histories; /* [element] */
} Buffer;

/* The tensors that the kernel was given. driver.py sets them before each launch. */
Buffer buffers[256];
int buffer_count;

static void **parameters;
static char shared[1 << 18];
static int shared_bytes;
static u32 epoch;
static u32 first_epoch_of_block;
static char scratch[16];

void begin_launch(void **given, int bytes) {
    parameters = given;
    shared_bytes = bytes;
    epoch = 0;
    for (Buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++)
        buffer->histories = calloc((buffer->stop - buffer->start) / buffer->element_bytes, sizeof(History));
}

void end_launch(void) {
    for (int k = 0; k < buffer_count; k++)
        free(buffers[k].histories);
}

void begin_block(void) {
    first_epoch_of_block = ++epoch;
    memset(shared, 0xA5, shared_bytes);
}

void pass_barrier(void) { epoch++; }

static int in_earlier_block(Visit visit) { return visit.epoch != 0 && visit.epoch < first_epoch_of_block; }

static int races_with(Visit visit, int thread) {
    if (thread == ANY_ATOMIC && visit.thread == ANY_ATOMIC)
        return 0;
    return in_earlier_block(visit) || (visit.epoch == epoch && visit.thread != thread);
}

static void note(Visit *visit, int thread) {
    if (visit->epoch == epoch && visit->thread != thread)
        visit->thread = SEVERAL_THREADS;
    else if (!in_earlier_block(*visit))
        *visit = (Visit){epoch, thread};
}

static Buffer *buffer_holding(u64 address, int bytes) {
    static int latest;
    for (int tries = 0; tries <= buffer_count; tries++) {
        Buffer *buffer = buffers + latest;
        if (latest < buffer_count && address >= buffer->start && address + bytes <= buffer->stop)
            return buffer;
        latest = latest + 1 < buffer_count ? latest + 1 : 0;
    }
    return NULL;
}

void *in_global(u64 address, int bytes, enum Access access, const Instruction *instruction, int thread) {
    Buffer *buffer = buffer_holding(address, bytes);
    if (!buffer || address & (bytes - 1)) {
        fail(buffer ? MISALIGNED : OUT_OF_BOUNDS, instruction, thread);
        return scratch;
    }
    count_access(address, instruction, thread);
    int visitor = access == ATOMIC ? ANY_ATOMIC : thread;
    int shift = __builtin_ctzll(buffer->element_bytes);
    History *history = buffer->histories + ((address - buffer->start) >> shift);
    for (int done = 0; done < bytes; done += buffer->element_bytes, history++) {
        if (races_with(history->write, visitor) || (access != READ && races_with(history->read, visitor)))
            fail(RACE, instruction, thread);
        note(access == READ ? &history->read : &history->write, visitor);
    }
    return (void *)address;
}

/* Triton places the barriers around shared memory itself, so races are not looked for there. */
void *in_shared(u32 address, int bytes, const Instruction *instruction, int thread) {
    int inside = (u64)address + bytes <= (u64)shared_bytes;
    if (!inside || address & (bytes - 1)) {
        fail(inside ? MISALIGNED : OUT_OF_BOUNDS, instruction, thread);
        return scratch;
    }
    return shared + address;
}

void *in_parameters(int number) { return parameters[number]; }
