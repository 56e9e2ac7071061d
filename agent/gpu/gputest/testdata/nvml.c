// A stand-in for libnvidia-ml: A100s whose figures are files in the folder $NVML_STAND_IN.
//
//   count        how many GPUs there are
//   N/busy       GPU N's utilisation, in percent
//   N/processes  a line of "PID MEBIBYTES PERCENT" for each process
//   N/ecc        its uncorrected errors
//   N/xid        an XID, which is announced once
//   N/lost       if there, it has fallen off the bus
//   N/hang       if there, asking for its temperature never returns
//   N/stuck      if there, its MIG mode cannot be changed
//   N/mig        at the start, the slices of each of its MIG instances
//
// It has no calls for NVLink or for MPS, as an old driver has none.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_GPUS = 8, MOST_PARTS = 7, MOST_PROCESSES = 16, MILLIWATTS = 200000, PATH_BYTES = 4096 };

// A part serves as its own GPU instance, compute instance and MIG device.
typedef struct {
	int gpu, place; // place is -1 for a whole GPU.
	unsigned slices, mig;
} unit;

static unit gpus[MOST_GPUS], parts[MOST_GPUS][MOST_PARTS];

static const nvmlGpuInstanceProfileInfo_t profiles[] = {
	{.id = 19, .sliceCount = 1, .instanceCount = 7, .memorySizeMB = 4864},
	{.id = 14, .sliceCount = 2, .instanceCount = 3, .memorySizeMB = 9856},
	{.id = 9, .sliceCount = 3, .instanceCount = 2, .memorySizeMB = 19968},
};

#define UNIT(handle) ((unit *)(handle))
#define UNLESS_LOST(device) \
	if (exists(UNIT(device)->gpu, "lost")) return NVML_ERROR_GPU_IS_LOST

static const char *path(char *buffer, int gpu, const char *name) {
	if (gpu < 0) {
		snprintf(buffer, PATH_BYTES, "%s/%s", getenv("NVML_STAND_IN"), name);
	} else {
		snprintf(buffer, PATH_BYTES, "%s/%d/%s", getenv("NVML_STAND_IN"), gpu, name);
	}
	return buffer;
}

static int exists(int gpu, const char *name) {
	char buffer[PATH_BYTES];
	return access(path(buffer, gpu, name), F_OK) == 0;
}

// numbers reads up to most of them, and returns how many.
static unsigned numbers(int gpu, const char *name, unsigned *into, unsigned most) {
	char buffer[PATH_BYTES];
	unsigned count = 0;
	FILE *file = fopen(path(buffer, gpu, name), "re");
	if (file == NULL) return 0;
	while (count < most && fscanf(file, "%u", &into[count]) == 1) count++;
	fclose(file);
	return count;
}

static unsigned number(int gpu, const char *name) {
	unsigned value = 0;
	numbers(gpu, name, &value, 1);
	return value;
}

static unsigned long long micros(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

const char *nvmlErrorString(nvmlReturn_t result) {
	return result == NVML_ERROR_IN_USE ? "In use by another client" : "Not Supported";
}

nvmlReturn_t nvmlInit_v2(void) {
	static int done;
	for (int i = 0; i < MOST_GPUS && !done; i++) {
		unsigned slices[MOST_PARTS] = {0};
		gpus[i] = (unit){i, -1, 0, numbers(i, "mig", slices, MOST_PARTS) > 0};
		for (int j = 0; j < MOST_PARTS; j++) parts[i][j] = (unit){i, j, slices[j], 0};
	}
	done = 1;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
	*count = number(-1, "count");
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
	device->handle = (void *)&gpus[index];
	UNLESS_LOST(device->handle);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length) {
	const unit *u = UNIT(device.handle);
	if (u->place < 0) {
		snprintf(uuid, length, "GPU-%d", u->gpu);
	} else {
		snprintf(uuid, length, "MIG-%d-%ug-%d", u->gpu, u->slices, u->place);
	}
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length) {
	snprintf(name, length, "NVIDIA A100-SXM4-40GB");
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned *minor) {
	*minor = UNIT(device.handle)->gpu;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
	UNLESS_LOST(device.handle);
	*memory = (nvmlMemory_t){.total = 40ULL << 30, .used = 500ULL << 20};
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates) {
	UNLESS_LOST(device.handle);
	rates->gpu = number(UNIT(device.handle)->gpu, "busy");
	return UNIT(device.handle)->mig ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts) {
	UNLESS_LOST(device.handle);
	*milliwatts = MILLIWATTS;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules) {
	UNLESS_LOST(device.handle);
	*millijoules = micros() / 1000 * (MILLIWATTS / 1000);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned *celsius) {
	while (exists(UNIT(device.handle)->gpu, "hang")) sleep(1);
	*celsius = 61;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons) {
	*reasons = 0;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t kind, nvmlEccCounterType_t counter, unsigned long long *count) {
	*count = kind == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? number(UNIT(device.handle)->gpu, "ecc") : 0;
	return NVML_SUCCESS;
}

// processes fills rows, and returns whether the caller has room for them.
static nvmlReturn_t processes(nvmlDevice_t device, unsigned *rows, unsigned *count) {
	unsigned room = *count;
	*count = numbers(UNIT(device.handle)->gpu, "processes", rows, 3 * MOST_PROCESSES) / 3;
	return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
	unsigned rows[3 * MOST_PROCESSES];
	nvmlReturn_t result = processes(device, rows, count);
	for (unsigned i = 0; result == NVML_SUCCESS && i < *count; i++) {
		infos[i] = (nvmlProcessInfo_t){.pid = rows[3 * i], .usedGpuMemory = (unsigned long long)rows[3 * i + 1] << 20};
	}
	return result;
}

// The real library keeps each earlier version of a call too.
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v1_t *infos) {
	return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *samples, unsigned *count, unsigned long long since) {
	unsigned rows[3 * MOST_PROCESSES];
	nvmlReturn_t result = processes(device, rows, count);
	if (UNIT(device.handle)->mig) return NVML_ERROR_NOT_SUPPORTED;
	for (unsigned i = 0; result == NVML_SUCCESS && i < *count; i++) {
		samples[i] = (nvmlProcessUtilizationSample_t){.pid = rows[3 * i], .timeStamp = micros(), .smUtil = rows[3 * i + 2]};
	}
	return *count == 0 ? NVML_ERROR_NOT_FOUND : result;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) { return NVML_SUCCESS; }
nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) { return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long kinds, nvmlEventSet_t set) { return NVML_SUCCESS; }

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned millis) {
	enum { PAUSE_MILLIS = 200 };
	char buffer[PATH_BYTES];
	for (unsigned waited = 0; waited < millis; waited += PAUSE_MILLIS) {
		for (int i = 0; i < MOST_GPUS; i++) {
			unsigned xid = number(i, "xid");
			if (xid != 0 && unlink(path(buffer, i, "xid")) == 0) {
				*event = (nvmlEventData_t){.device = {(void *)&gpus[i]}, .eventType = nvmlEventTypeXidCriticalError, .eventData = xid};
				return NVML_SUCCESS;
			}
		}
		usleep(PAUSE_MILLIS * 1000);
	}
	return NVML_ERROR_TIMEOUT;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
	*current = *pending = UNIT(device.handle)->mig;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetMigMode(nvmlDevice_t device, unsigned mode, nvmlReturn_t *activation) {
	*activation = exists(UNIT(device.handle)->gpu, "stuck") ? NVML_ERROR_IN_USE : NVML_SUCCESS;
	if (*activation == NVML_SUCCESS) UNIT(device.handle)->mig = mode;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceProfileInfo(nvmlDevice_t device, unsigned profile, nvmlGpuInstanceProfileInfo_t *info) {
	if (profile >= sizeof profiles / sizeof *profiles) return NVML_ERROR_NOT_SUPPORTED;
	*info = profiles[profile];
	return NVML_SUCCESS;
}

static unsigned slices_of(unsigned id) { return id == profiles[0].id ? 1 : id == profiles[1].id ? 2 : 3; }

nvmlReturn_t nvmlDeviceCreateGpuInstance(nvmlDevice_t device, unsigned id, nvmlGpuInstance_t *instance) {
	unsigned taken = slices_of(id);
	unit *own = parts[UNIT(device.handle)->gpu];
	for (int j = 0; j < MOST_PARTS; j++) taken += own[j].slices;
	if (!UNIT(device.handle)->mig || taken > MOST_PARTS) return NVML_ERROR_INSUFFICIENT_RESOURCES;
	while (own->slices != 0) own++;
	own->slices = slices_of(id);
	instance->handle = (void *)own;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstances(nvmlDevice_t device, unsigned id, nvmlGpuInstance_t *instances, unsigned *count) {
	unit *own = parts[UNIT(device.handle)->gpu];
	*count = 0;
	for (int j = 0; j < MOST_PARTS; j++) {
		if (own[j].slices == slices_of(id)) instances[(*count)++].handle = (void *)&own[j];
	}
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpuInstanceDestroy(nvmlGpuInstance_t instance) {
	UNIT(instance.handle)->slices = 0;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpuInstanceGetComputeInstanceProfileInfo(nvmlGpuInstance_t instance, unsigned profile, unsigned engines, nvmlComputeInstanceProfileInfo_t *info) {
	*info = (nvmlComputeInstanceProfileInfo_t){.id = profile, .instanceCount = 1};
	return profile + 1 == UNIT(instance.handle)->slices ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlGpuInstanceCreateComputeInstance(nvmlGpuInstance_t instance, unsigned id, nvmlComputeInstance_t *compute) {
	compute->handle = (void *)instance.handle;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpuInstanceGetComputeInstances(nvmlGpuInstance_t instance, unsigned id, nvmlComputeInstance_t *computes, unsigned *count) {
	*count = 1;
	return nvmlGpuInstanceCreateComputeInstance(instance, id, computes);
}

nvmlReturn_t nvmlComputeInstanceDestroy(nvmlComputeInstance_t compute) { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) {
	*count = MOST_PARTS;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *part) {
	part->handle = (void *)&parts[UNIT(device.handle)->gpu][index];
	return UNIT(part->handle)->slices == 0 ? NVML_ERROR_NOT_FOUND : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes) {
	unsigned slices = UNIT(device.handle)->slices;
	*attributes = (nvmlDeviceAttributes_t){.gpuInstanceSliceCount = slices, .memorySizeMB = profiles[slices - 1].memorySizeMB};
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id) {
	*id = UNIT(device.handle)->place;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t device, unsigned *id) {
	*id = 0;
	return NVML_SUCCESS;
}
