-- Copies a folder in before a job starts, and the result out after it ends:
--
--   #BB_LUA in=/data/set out=/home/ann/results
--
-- The job finds the copy in $STAGED. Paths have no spaces. root must be a folder that the nodes share.
local root = os.getenv("SLUICE_STAGING_ROOT") or "/scratch/staging"

local function quoted(text) return "'" .. text:gsub("'", "'\\''") .. "'" end

local function run(command)
  local status = os.execute(command)
  if status == 0 or status == true then return slurm.SUCCESS end
  return slurm.ERROR, "could not " .. command
end

-- The services may be root, and a user must not get files that they could not read themselves.
local function as_user(uid, gid, command)
  return run(('if [ "$(id -u)" = %d ]; then %s; else setpriv --reuid=%d --regid=%d --init-groups %s; fi'):format(uid, command, uid, gid, command))
end

local function directives(job_script)
  local found = {}
  for line in io.lines(job_script) do
    for key, value in (line:match("^#BB_LUA%s(.*)") or ""):gmatch("(%a+)=(%S+)") do found[key] = value end
  end
  return found
end

local function buffer(job_id) return quoted(root .. "/" .. job_id) end

function slurm_bb_job_process(job_script)
  for key, path in pairs(directives(job_script)) do
    if (key == "in" or key == "out") and path:sub(1, 1) ~= "/" then return slurm.ERROR, key .. "= needs a path from /" end
  end
  return slurm.SUCCESS
end

function slurm_bb_pools()
  return slurm.SUCCESS, '{"pools": [{"id": "scratch", "quantity": 1000, "granularity": 1000000000}]}'
end

function slurm_bb_setup(job_id, uid, gid)
  return run(("install -d -m 700 -o %d -g %d %s"):format(uid, gid, buffer(job_id)))
end

function slurm_bb_data_in(job_id, job_script, uid, gid)
  local from = directives(job_script)["in"]
  return from and as_user(uid, gid, "cp -RT " .. quoted(from) .. " " .. buffer(job_id)) or slurm.SUCCESS
end

function slurm_bb_paths(job_id, _, path_file)
  local file = assert(io.open(path_file, "w"))
  file:write("STAGED=", root, "/", job_id, "\n")
  file:close()
  return slurm.SUCCESS
end

function slurm_bb_pre_run() return slurm.SUCCESS end

function slurm_bb_post_run() return slurm.SUCCESS end

function slurm_bb_data_out(job_id, job_script, uid, gid)
  local to = directives(job_script).out
  return to and as_user(uid, gid, "cp -RT " .. buffer(job_id) .. " " .. quoted(to)) or slurm.SUCCESS
end

function slurm_bb_job_teardown(job_id) return run("rm -rf " .. buffer(job_id)) end
