/* Python's way in. Every size and index is checked here, so that the loops need not. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "kernels.h"

enum { NOTE_BYTES = 3 * HEIGHT * WIDTH };

static PyObject *finish(PyObject *result, Py_buffer *buffers, int count) {
    for (int i = 0; i < count; i++) PyBuffer_Release(&buffers[i]);
    if (!result && !PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "an array has the wrong size, type or index");
    return result;
}

static int indices_below(const Py_buffer *indices, Py_ssize_t limit) {
    if (indices->itemsize != sizeof(int64_t) || indices->len > 8 * 4096) return 0;
    const int64_t *index = indices->buf;
    for (Py_ssize_t i = 0; i < indices->len / indices->itemsize; i++)
        if (index[i] < 0 || index[i] >= limit) return 0;
    return 1;
}

static PyObject *py_flatten_contrast(PyObject *module, PyObject *arguments) {
    Py_buffer visible;
    int rows, columns;
    if (!PyArg_ParseTuple(arguments, "y*ii", &visible, &rows, &columns)) return NULL;
    int fits = rows >= SHORTEST_SIDE && rows <= LONGEST_SIDE && columns >= SHORTEST_SIDE && columns <= LONGEST_SIDE;
    PyObject *flat = NULL;
    if (fits && visible.len == rows * columns) flat = PyByteArray_FromStringAndSize(NULL, sizeof(float) * visible.len);
    if (flat) flatten_contrast(visible.buf, rows, columns, (float *)PyByteArray_AsString(flat));
    return finish(flat, &visible, 1);
}

static PyObject *py_print_weight(PyObject *module, PyObject *arguments) {
    Py_buffer visible;
    if (!PyArg_ParseTuple(arguments, "y*", &visible)) return NULL;
    PyObject *weight = visible.len == HEIGHT * WIDTH ? PyByteArray_FromStringAndSize(NULL, sizeof(float[WINDOWS])) : NULL;
    if (weight) print_weight(visible.buf, (void *)PyByteArray_AsString(weight));
    return finish(weight, &visible, 1);
}

static PyObject *py_window_fits(PyObject *module, PyObject *arguments) {
    Py_buffer b[4], *cells = b, *templates = b + 1, *chosen = b + 2, *windows = b + 3;
    if (!PyArg_ParseTuple(arguments, "y*y*y*y*", cells, templates, chosen, windows)) return NULL;
    PyObject *fits = NULL;
    if (cells->len == sizeof(float[ROWS][COLUMNS][DIMENSIONS]) &&
        indices_below(chosen, templates->len / sizeof(Template)) && indices_below(windows, WINDOWS)) {
        int count = chosen->len / sizeof(int64_t), window_count = windows->len / sizeof(int64_t);
        if ((fits = PyByteArray_FromStringAndSize(NULL, sizeof(float) * count * window_count)))
            window_fits(cells->buf, templates->buf, chosen->buf, count, windows->buf, window_count,
                        (float *)PyByteArray_AsString(fits));
    }
    return finish(fits, b, 4);
}

static PyObject *py_infrared_reference(PyObject *module, PyObject *arguments) {
    Py_buffer planes;
    if (!PyArg_ParseTuple(arguments, "y*", &planes)) return NULL;
    PyObject *reference = planes.len == NOTE_BYTES ? PyByteArray_FromStringAndSize(NULL, sizeof(Reference)) : NULL;
    if (reference) infrared_reference(planes.buf, (Reference *)PyByteArray_AsString(reference));
    return finish(reference, &planes, 1);
}

static PyObject *py_infrared_statistics(PyObject *module, PyObject *arguments) {
    Py_buffer b[3], *planes = b, *hole = b + 1, *reference = b + 2;
    if (!PyArg_ParseTuple(arguments, "y*y*y*", planes, hole, reference)) return NULL;
    PyObject *statistics = NULL;
    if (planes->len == NOTE_BYTES && (!hole->len || hole->len == HEIGHT * WIDTH) && reference->len == sizeof(Reference))
        statistics = PyByteArray_FromStringAndSize(NULL, sizeof(Statistics));
    if (statistics)
        infrared_statistics(planes->buf, hole->len ? hole->buf : NULL, reference->buf,
                            (Statistics *)PyByteArray_AsString(statistics));
    return finish(statistics, b, 3);
}

static PyMethodDef methods[] = {
    {"flatten_contrast", py_flatten_contrast, METH_VARARGS, NULL},
    {"print_weight", py_print_weight, METH_VARARGS, NULL},
    {"window_fits", py_window_fits, METH_VARARGS, NULL},
    {"infrared_reference", py_infrared_reference, METH_VARARGS, NULL},
    {"infrared_statistics", py_infrared_statistics, METH_VARARGS, NULL},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_kernels", NULL, -1, methods};

PyMODINIT_FUNC PyInit__kernels(void) {
    prepare_infrared();
    return PyModule_Create(&definition);
}
