/* The inner loops of the per-note path, which as dozens of small numpy calls would cost more than the sums they do.
 * They only measure: every limit and decision is in Python. tests/test_kernels.py says the same in plain numpy. */
#include <stddef.h>
#include <stdint.h>

enum { HEIGHT = 60, WIDTH = 120 };
typedef float Plane[HEIGHT][WIDTH];

/* imaging/shading.py and scanner.py */
enum { WIDEST_LINE = 4096, MOST_BINNING = 8 };
typedef struct {
    uint8_t reflects_above, shades_below, row_pixels;
} PaperLimits;

void correct_lines(const uint8_t *pixels, int rows, int lights, int raw_width, int binning, const uint8_t *dark,
                   const float *gain, uint8_t *restrict lines);
void find_paper(const uint8_t *lines, int rows, int lights, int width, PaperLimits limits, uint8_t *restrict paper,
                uint8_t *restrict covered);
void smooth_lines(const uint8_t *lines, int first, int rows, int width, uint8_t *restrict smooth);
void find_jumps(const int64_t *ticks, int rows, int lights, int64_t before, uint64_t limit, uint8_t *jumps);

/* imaging/normalise.py */
enum { SHORTEST_SIDE = 16, LONGEST_SIDE = 160 };

void flatten_contrast(const uint8_t *visible, int rows, int columns, float *restrict flat);
void scale_infrared(const uint8_t *infrared, int count, float *restrict scaled);

/* verdict/regions.py */
enum { ROWS = 13, COLUMNS = 28, DIMENSIONS = 16, SHIFTS_Y = 7, SHIFTS_X = 9, UNIT = 4096 };
enum { WINDOWS = (ROWS - 1) * (COLUMNS - 1) };
/* The fine grid is stored by parity of row and column, so that a window's cells lie side by side at every shift. */
typedef int16_t Template[2][2][16][32][DIMENSIONS];

void window_fits(const float cells[ROWS][COLUMNS][DIMENSIONS], const Template *templates, const int64_t *chosen,
                 int templates_chosen, const int64_t *windows, int window_count, float *fits);
void print_weight(const uint8_t *visible, float weight[ROWS - 1][COLUMNS - 1]);

/* verdict/network_kernel.py */
enum { SHARED_MAPS = 24, OWN_MAPS = 8, MAPS = SHARED_MAPS + OWN_MAPS, HIDDEN = 32 };

typedef struct {
    float first[3][3][3][MAPS], first_bias[MAPS];
    float second_shared[36][SHARED_MAPS][SHARED_MAPS], second_own[36][OWN_MAPS][OWN_MAPS], second_bias[MAPS];
    float context[36][SHARED_MAPS][MAPS], context_bias[MAPS];
    float projection[MAPS][DIMENSIONS], projection_bias[DIMENSIONS];
    float hidden[ROWS][COLUMNS][MAPS][HIDDEN], hidden_bias[HIDDEN];
} Weights;

typedef struct {
    float cells[ROWS][COLUMNS][DIMENSIONS], hidden[HIDDEN];
} Outputs;

void run_network(const Plane *input, int channels, const Weights *weights, Outputs *outputs);

/* verdict/infrared.py */
enum { TILE = 10, TILES_Y = HEIGHT / TILE, TILES_X = WIDTH / TILE, NUDGES = 9 };
enum { TILE_WINDOWS = TILES_Y * TILES_X + (TILES_Y - 1) * (TILES_X - 1) };
enum { PATCH = 5, PATCHES_Y = HEIGHT / PATCH, PATCHES_X = WIDTH / PATCH, REACHES = 2, BANDS = 3 };
typedef float Patches[PATCHES_Y][PATCHES_X];

typedef struct {
    Patches patches[3];
    float pattern[2][HEIGHT + 2][WIDTH + 2]; /* with a rim, for nudging */
    Plane ink;
    float strength[2][NUDGES][TILE_WINDOWS];
    float accounted[2][TILE_WINDOWS];
    float vanishing[2][TILE_WINDOWS];
} Reference;

typedef struct {
    float missing[2][TILE_WINDOWS];
    float print[2][TILE_WINDOWS];
    float line[2][REACHES][BANDS][WIDTH];
    float patch[2][PATCHES_Y - 1][PATCHES_X - 1];
    float level[2];
} Statistics;

void prepare_infrared(void);
void infrared_reference(const uint8_t planes[3][HEIGHT][WIDTH], Reference *reference);
void infrared_statistics(const uint8_t planes[3][HEIGHT][WIDTH], const uint8_t hole[HEIGHT][WIDTH],
                         const Reference *reference, Statistics *statistics);

typedef float Vector __attribute__((vector_size(32), aligned(4), may_alias));
#define VECTOR(address) (*(Vector *)(address))
#define ALIGNED __attribute__((aligned(64)))
#define INLINE static inline __attribute__((always_inline))

/* Only the network fuses its multiply-adds, so everything else gives the same bits on every processor. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default"), flatten))
#define FUSED_VECTORS __attribute__((target_clones("fma", "default"), optimize("fp-contract=fast")))
#else
#define WIDEST_VECTORS
#define FUSED_VECTORS __attribute__((optimize("fp-contract=fast")))
#endif
