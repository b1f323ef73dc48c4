/* A stand-in for NI's driver library, enough for one task of accelerometers. It never waits.
 * Sample n of channel c has the value n + c / 4. Tests set the exported variables to inject faults. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int start_status, read_status, short_count = -1, open_tasks;
static int channels;
static long long next_sample;
static double rate, cutoff, range;

static int text(const char *value, char *out, unsigned size) {
    if (size == 0) return strlen(value) + 1;
    snprintf(out, size, "%s", value);
    return 0;
}

#define ARGUMENT(type, last) \
    ({ va_list rest; va_start(rest, last); type first = va_arg(rest, type); va_end(rest); first; })

int DAQmxGetSystemInfoAttribute(int attribute, void *value, ...) {
    if (attribute == 0x193B) return text("SC1Mod1", value, ARGUMENT(unsigned, value));
    *(unsigned *)value = attribute == 0x1272 ? 21 : 0;
    return 0;
}

/* It has a range of 5 V, and no serial number. An array is first asked for with size 0. */
int DAQmxGetDeviceAttribute(const char *device, int attribute, double *value, ...) {
    if (attribute != 0x2990) return -200197;
    if (ARGUMENT(unsigned, value) < 2) return 2;
    value[0] = -5, value[1] = 5;
    return 0;
}

int DAQmxCreateTask(const char *name, void **task) {
    if (open_tasks) return -200089;
    open_tasks = 1, channels = 0, *task = &channels;
    return 0;
}

int DAQmxGetTaskAttribute(void *task, int attribute, char *value, ...) {
    return text("task", value, ARGUMENT(unsigned, value));
}

int DAQmxCreateAIAccelChan(void *task, const char *physical, const char *name, int terminal, double low,
                           double high, int units, double sensitivity, int sensitivity_units, int source,
                           double amperes, const char *scale) {
    if (strncmp(physical, "SC1Mod1/", 8)) return -200220;
    if (amperes != 0.004 || high * sensitivity > 5000) return -200077;
    channels++, range = high;
    return 0;
}

int DAQmxSetChanAttribute(void *task, const char *channel, int attribute, ...) {
    if (attribute != 0x1803) return -200452;
    cutoff = ARGUMENT(double, attribute);
    return 0;
}

int DAQmxGetChanAttribute(void *task, const char *channel, int attribute, double *value, ...) {
    *value = attribute == 0x1803 ? cutoff : attribute == 0x17DD ? range : -range;
    return 0;
}

int DAQmxCfgSampClkTiming(void *task, const char *source, double asked, int edge, int mode,
                          unsigned long long count) {
    rate = 20e6 / (int)(20e6 / asked);
    return 0;
}

int DAQmxGetTimingAttribute(void *task, int attribute, double *value, ...) { return *value = rate, 0; }
int DAQmxSetBufferAttribute(void *task, int attribute, ...) { return 0; }
int DAQmxGetReadAttribute(void *task, int attribute, void *value, ...) { return -200452; }
int DAQmxStartTask(void *task) { return start_status; }
int DAQmxStopTask(void *task) { return start_status; }
int DAQmxClearTask(void *task) { return open_tasks = 0; }
int DAQmxGetExtendedErrorInfo(char *out, unsigned size) { return text("Stand-in error.", out, size); }
int DAQmxGetErrorString(int code, char *out, unsigned size) { return text("Stand-in warning.", out, size); }

int DAQmxReadAnalogF64(void *task, int count, double timeout, int fill, double *out, unsigned size,
                       int *read, void *reserved) {
    int status = read_status;
    if (size < (unsigned)(channels * count)) return -200229;
    if (short_count >= 0) count = short_count, status = -200284;
    else if (status < 0) count = 0;
    for (int c = 0; c < channels; c++)
        for (int n = 0; n < count; n++) out[c * count + n] = next_sample + n + c / 4.0;
    next_sample += count, *read = count, read_status = 0, short_count = -1;
    return status;
}
