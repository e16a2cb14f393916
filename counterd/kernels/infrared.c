#include <math.h>
#include <string.h>

#include "kernels.h"

enum { DETAIL_REACH = 7, CENTRE = NUDGES / 2 };
static const int LINE_REACH[REACHES] = {2, 5};
static const int BAND[BANDS][2] = {{2, 30}, {30, 58}, {2, 58}};
static const float DIRT_IN_INFRARED = 0.5f; /* of its depth in visible light */
static const float VISIBLE_EXPLAINS = 1.2f;
static float LOG[256];

void prepare_infrared(void) {
    for (int level = 0; level < 256; level++) LOG[level] = logf(level + 12);
}

static inline int clamp(int index, int size) { return index < 0 ? 0 : index >= size ? size - 1 : index; }
static inline float larger(float a, float b) { return a > b ? a : b; }
static inline float smaller(float a, float b) { return a < b ? a : b; }

static void with_rim(const float row[WIDTH], int rim, float *padded) {
    memcpy(padded + rim, row, WIDTH * sizeof *row);
    for (int i = 0; i < rim; i++) padded[i] = row[0], padded[rim + WIDTH + i] = row[WIDTH - 1];
}

/* Fills in dark lines of up to four pixels. */
static void close_lines(const float row[WIDTH], float closed[WIDTH]) {
    float p[WIDTH + 4], light[WIDTH];
    with_rim(row, 2, p);
    for (int x = 0; x < WIDTH; x++) light[x] = larger(larger(larger(p[x], p[x + 1]), larger(p[x + 2], p[x + 3])), p[x + 4]);
    with_rim(light, 2, p);
    for (int x = 0; x < WIDTH; x++)
        closed[x] = smaller(smaller(smaller(p[x], p[x + 1]), smaller(p[x + 2], p[x + 3])), p[x + 4]);
}

/* Mean brightness without the upright lines: a thread wanders from one patch into the next. */
static void patch_means(Plane logs, Patches patches) {
    for (int y = 0; y < PATCHES_Y; y++) {
        float band[WIDTH] = {0}, closed[WIDTH];
        for (int row = y * PATCH; row < (y + 1) * PATCH; row++)
            for (int x = 0; x < WIDTH; x++) band[x] += logs[row][x];
        close_lines(band, closed);
        for (int x = 0; x < PATCHES_X; x++) {
            float sum = 0;
            for (int i = 0; i < PATCH; i++) sum += closed[x * PATCH + i];
            patches[y][x] = sum / (PATCH * PATCH);
        }
    }
}

/* Each pixel less the mean of the square around it. */
static void keep_detail(Plane logs, Plane detail) {
    enum { SIDE = 2 * DETAIL_REACH + 1 };
    float columns[WIDTH] = {0}, p[WIDTH + 2 * DETAIL_REACH], threes[WIDTH + SIDE - 3];
    for (int y = -DETAIL_REACH - 1; y < DETAIL_REACH; y++)
        for (int x = 0; x < WIDTH; x++) columns[x] += logs[clamp(y, HEIGHT)][x];
    for (int y = 0; y < HEIGHT; y++) {
        const float *entering = logs[clamp(y + DETAIL_REACH, HEIGHT)], *leaving = logs[clamp(y - DETAIL_REACH - 1, HEIGHT)];
        for (int x = 0; x < WIDTH; x++) columns[x] += entering[x] - leaving[x];
        with_rim(columns, DETAIL_REACH, p);
        for (int x = 0; x < WIDTH + SIDE - 3; x++) threes[x] = p[x] + p[x + 1] + p[x + 2];
        for (int x = 0; x < WIDTH; x++) {
            float square = threes[x] + threes[x + 3] + threes[x + 6] + threes[x + 9] + threes[x + 12];
            detail[y][x] = logs[y][x] - square * (1.0f / (SIDE * SIDE));
        }
    }
}

/* The sum of a times b over each tile, then over each square of four tiles. */
static void window_products(const float *a, int a_stride, const float *b, int b_stride, float sums[TILE_WINDOWS]) {
    for (int y = 0; y < TILES_Y; y++) {
        float columns[WIDTH];
        for (int x = 0; x < WIDTH; x++) {
            float sum = 0;
            for (int row = 0; row < TILE; row++) sum += a[row * a_stride + x] * b[row * b_stride + x];
            columns[x] = sum;
        }
        a += TILE * a_stride, b += TILE * b_stride;
        for (int x = 0; x < TILES_X; x++) {
            float sum = 0;
            for (int i = 0; i < TILE; i++) sum += columns[x * TILE + i];
            sums[y * TILES_X + x] = sum;
        }
    }
    float *square = sums + TILES_Y * TILES_X;
    for (int y = 0; y < TILES_Y - 1; y++)
        for (const float *tile = sums + y * TILES_X; tile < sums + (y + 1) * TILES_X - 1; tile++)
            *square++ = tile[0] + tile[1] + tile[TILES_X] + tile[TILES_X + 1];
}

static const float *nudged(const Reference *reference, int channel, int nudge) {
    return (const float *)reference->pattern[channel] + nudge / 3 * (WIDTH + 2) + nudge % 3;
}

static float median(Patches patches) {
    enum { COUNT = PATCHES_Y * PATCHES_X };
    const float *values = (const float *)patches;
    float low = -4, high = 4; /* no two logarithms are further apart */
    for (int round = 0; round < 18; round++) {
        float middle = (low + high) / 2;
        int below = 0;
        for (int i = 0; i < COUNT; i++) below += values[i] < middle;
        if (below > COUNT / 2) high = middle;
        else low = middle;
    }
    return low;
}

static void take_logs(const uint8_t plane[HEIGHT][WIDTH], const uint8_t hole[HEIGHT][WIDTH], Plane logs) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) logs[y][x] = LOG[plane[y][x]];
    if (!hole) return;
    /* Plain paper in its place: a hole must not pass for the feature that belongs there. */
    double sum = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) sum += logs[y][x];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) logs[y][x] = hole[y][x] ? sum / (HEIGHT * WIDTH) : logs[y][x];
}

/* Takes out of both infrared planes the stains that show in visible light, spread smoothly between patches. */
static void lift_stains(Patches visible_change, Plane infrared[2]) {
    float rows[PATCHES_Y][WIDTH];
    for (int x = 0; x < WIDTH; x++) {
        int left = (x + 3) / PATCH - 1;
        float share = (x + 3) % PATCH / (float)PATCH;
        for (int y = 0; y < PATCHES_Y; y++)
            rows[y][x] = smaller(visible_change[y][clamp(left, PATCHES_X)], 0) * (1 - share) +
                         smaller(visible_change[y][clamp(left + 1, PATCHES_X)], 0) * share;
    }
    for (int y = 0; y < HEIGHT; y++) {
        const float *upper = rows[clamp((y + 3) / PATCH - 1, PATCHES_Y)], *lower = rows[clamp((y + 3) / PATCH, PATCHES_Y)];
        float share = (y + 3) % PATCH / (float)PATCH;
        for (int channel = 0; channel < 2; channel++)
            for (int x = 0; x < WIDTH; x++)
                infrared[channel][y][x] -= DIRT_IN_INFRARED * (upper[x] * (1 - share) + lower[x] * share);
    }
}

static void measure_pattern(Plane detail, const Reference *reference, int channel, Statistics *statistics) {
    float products[TILE_WINDOWS], inked[TILE_WINDOWS], *missing = statistics->missing[channel];
    window_products(*detail, WIDTH, *reference->ink, WIDTH, inked);
    for (int nudge = 0; nudge < NUDGES; nudge++) {
        window_products(*detail, WIDTH, nudged(reference, channel, nudge), WIDTH + 2, products);
        for (int w = 0; w < TILE_WINDOWS; w++) {
            float absent = -products[w] / reference->strength[channel][nudge][w];
            missing[w] = nudge ? smaller(missing[w], absent) : absent;
        }
        for (int w = 0; nudge == CENTRE && w < TILE_WINDOWS; w++)
            statistics->print[channel][w] =
                (inked[w] - reference->accounted[channel][w] * products[w]) / reference->vanishing[channel][w];
    }
}

static void measure_lines(Plane detail, float darkest[REACHES][BANDS][WIDTH]) {
    for (int band = 0; band < BANDS; band++) {
        float profile[WIDTH] = {0}, closed[WIDTH], p[WIDTH + 10];
        for (int y = BAND[band][0]; y < BAND[band][1]; y++)
            for (int x = 0; x < WIDTH; x++) profile[x] += detail[y][x];
        close_lines(profile, closed);
        for (int x = 0; x < WIDTH; x++) profile[x] = (profile[x] - closed[x]) / (BAND[band][1] - BAND[band][0]);
        /* Over three columns, a line's depth no longer depends on how it falls on the pixels. */
        with_rim(profile, 1, p);
        for (int x = 0; x < WIDTH; x++) profile[x] = (p[x] + p[x + 1] + p[x + 2]) / 3;
        for (int reach = 0; reach < REACHES; reach++) {
            float *least = darkest[reach][band];
            with_rim(profile, LINE_REACH[reach], p);
            memcpy(least, p, sizeof profile);
            for (int i = 1; i <= 2 * LINE_REACH[reach]; i++)
                for (int x = 0; x < WIDTH; x++) least[x] = smaller(least[x], p[x + i]);
        }
    }
}

static void measure_patches(Patches change, Patches visible_change, float sums[PATCHES_Y - 1][PATCHES_X - 1]) {
    Patches over;
    for (int y = 0; y < PATCHES_Y; y++)
        for (int x = 0; x < PATCHES_X; x++)
            over[y][x] = larger(fabsf(change[y][x]) - VISIBLE_EXPLAINS * fabsf(visible_change[y][x]), 0);
    for (int y = 0; y < PATCHES_Y - 1; y++)
        for (int x = 0; x < PATCHES_X - 1; x++) sums[y][x] = over[y][x] + over[y][x + 1] + over[y + 1][x] + over[y + 1][x + 1];
}

void infrared_reference(const uint8_t planes[3][HEIGHT][WIDTH], Reference *reference) {
    Plane logs, detail;
    float ink_energy[TILE_WINDOWS], energy[TILE_WINDOWS], shared[TILE_WINDOWS];
    take_logs(planes[0], NULL, logs);
    patch_means(logs, reference->patches[0]);
    keep_detail(logs, reference->ink);
    window_products(*reference->ink, WIDTH, *reference->ink, WIDTH, ink_energy);
    for (int channel = 0; channel < 2; channel++) {
        take_logs(planes[1 + channel], NULL, logs);
        patch_means(logs, reference->patches[1 + channel]);
        keep_detail(logs, detail);
        for (int y = 0; y < HEIGHT + 2; y++) with_rim(detail[clamp(y - 1, HEIGHT)], 1, reference->pattern[channel][y]);
        for (int nudge = 0; nudge < NUDGES; nudge++) {
            const float *pattern = nudged(reference, channel, nudge);
            window_products(pattern, WIDTH + 2, pattern, WIDTH + 2, energy);
            for (int w = 0; w < TILE_WINDOWS; w++) reference->strength[channel][nudge][w] = sqrtf(energy[w] + 1e-4f);
        }
        /* Only the visible print that the infrared pattern does not account for should vanish. */
        window_products(nudged(reference, channel, CENTRE), WIDTH + 2, *reference->ink, WIDTH, shared);
        for (int w = 0; w < TILE_WINDOWS; w++) {
            float strength = reference->strength[channel][CENTRE][w], accounted = shared[w] / (strength * strength);
            reference->accounted[channel][w] = accounted;
            reference->vanishing[channel][w] = sqrtf(larger(ink_energy[w] - accounted * shared[w], 0) + 0.05f);
        }
    }
}

WIDEST_VECTORS
void infrared_statistics(const uint8_t planes[3][HEIGHT][WIDTH], const uint8_t hole[HEIGHT][WIDTH],
                         const Reference *reference, Statistics *statistics) {
    Plane logs[3], detail;
    Patches change[3];
    for (int light = 0; light < 3; light++) {
        take_logs(planes[light], hole, logs[light]);
        patch_means(logs[light], change[light]);
        for (int y = 0; y < PATCHES_Y; y++)
            for (int x = 0; x < PATCHES_X; x++) change[light][y][x] -= reference->patches[light][y][x];
        float level = median(change[light]);
        for (int y = 0; y < PATCHES_Y; y++)
            for (int x = 0; x < PATCHES_X; x++) change[light][y][x] -= level;
        if (light) statistics->level[light - 1] = fabsf(level);
    }
    lift_stains(change[0], logs + 1);
    for (int channel = 0; channel < 2; channel++) {
        keep_detail(logs[1 + channel], detail);
        for (int y = 0; hole && y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) detail[y][x] = hole[y][x] ? 0 : detail[y][x];
        measure_pattern(detail, reference, channel, statistics);
        measure_lines(detail, statistics->line[channel]);
        measure_patches(change[1 + channel], change[0], statistics->patch[channel]);
    }
}
