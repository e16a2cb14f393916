/* The work on each block of lines, in one pass: at 2,000 notes a minute, 37 MB go through here every second. */
#include <string.h>

#include "kernels.h"

/* In one load. */
INLINE uint16_t two_pixels(const uint8_t *first) {
    uint16_t both;
    memcpy(&both, first, 2);
    return both;
}

INLINE void halve(const uint8_t *restrict upper, const uint8_t *restrict lower, int count, uint8_t *restrict out) {
    for (int x = 0; x < count; x++) {
        uint16_t a = two_pixels(upper + 2 * x), b = two_pixels(lower + 2 * x);
        out[x] = (uint16_t)((a & 255) + (a >> 8) + (b & 255) + (b >> 8) + 2) >> 2;
    }
}

/* One row, averaged over squares. Halving is far quicker than any other factor, so it goes first. */
INLINE void shrink(const uint8_t *in, int step, int binning, int width, uint8_t *restrict out) {
    uint8_t room[MOST_BINNING][3 * WIDEST_LINE], (*half)[3 * WIDEST_LINE] = room;
    for (; binning % 2 == 0 && binning > 2; binning /= 2) {
        for (int y = 0; y < binning / 2; y++) halve(in + 2 * y * step, in + (2 * y + 1) * step, width * binning / 2, half[y]);
        in = (const uint8_t *)half, step = sizeof *half, half += binning / 2;
    }
    if (binning == 1) memcpy(out, in, width);
    if (binning == 2) halve(in, in + step, width, out);
    for (int x = 0; binning > 2 && x < width; x++) {
        int sum = binning * binning / 2;
        for (int y = 0; y < binning; y++)
            for (int i = 0; i < binning; i++) sum += in[y * step + x * binning + i];
        out[x] = sum / (binning * binning);
    }
}

WIDEST_VECTORS
void correct_lines(const uint8_t *pixels, int rows, int lights, int raw_width, int binning, const uint8_t *dark,
                   const float *gain, uint8_t *restrict lines) {
    int step = lights * raw_width, width = lights * (raw_width / binning);
    int parts = raw_width % binning ? lights : 1; /* with no pixels left over, the lights are one long row */
    for (int row = 0; row < rows; row++, pixels += binning * step, lines += width) {
        for (int part = 0; part < parts; part++)
            shrink(pixels + part * raw_width, step, binning, width / parts, lines + part * width / parts);
        for (int x = 0; x < width; x++) {
            uint8_t above = (lines[x] > dark[x] ? lines[x] : dark[x]) - dark[x];
            int level = (int)(above * gain[x] + 0.5f);
            lines[x] = level < 255 ? level : 255;
        }
    }
}

WIDEST_VECTORS
void find_paper(const uint8_t *lines, int rows, int lights, int width, PaperLimits limits, uint8_t *restrict paper,
                uint8_t *restrict covered) {
    uint8_t shades_below = lights == 3 ? limits.shades_below : 0;
    for (int row = 0; row < rows; row++, lines += lights * width, paper += width) {
        const uint8_t *transmitted = lines + (lights - 1) * width;
        uint16_t count = 0;
        for (int x = 0; x < width; x++) count += paper[x] = (lines[x] > limits.reflects_above) | (transmitted[x] < shades_below);
        covered[row] = count >= limits.row_pixels;
    }
}

/* The mean of 3x3 pixels, with the edges mirrored, for the rows from `first` on. */
WIDEST_VECTORS
void smooth_lines(const uint8_t *lines, int first, int rows, int width, uint8_t *restrict smooth) {
    uint16_t sums[3 * WIDEST_LINE + 2];
    for (int row = first; row < rows; row++) {
        int before = row ? row - 1 : rows > 1, after = row + 1 < rows ? row + 1 : before;
        const uint8_t *upper = lines + (size_t)before * width, *own = lines + (size_t)row * width;
        const uint8_t *lower = lines + (size_t)after * width;
        for (int x = 0; x < width; x++) sums[x + 1] = upper[x] + own[x] + lower[x];
        sums[0] = sums[2], sums[width + 1] = sums[width - 1];
        uint8_t *out = smooth + (size_t)row * width;
        for (int x = 0; x < width; x++) out[x] = (uint16_t)(sums[x] + sums[x + 1] + sums[x + 2] + 4) / 9;
    }
}

/* Marks the lines before which the encoder went back, or on by more than `limit`. */
void find_jumps(const int64_t *ticks, int rows, int lights, int64_t before, uint64_t limit, uint8_t *jumps) {
    for (int row = 0; row < rows; before = ticks[row++ * lights]) jumps[row] = (uint64_t)ticks[row * lights] - before > limit;
}
