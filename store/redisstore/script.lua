-- Every record read and every write. It checks first and writes last, because
-- Redis does not undo a script that fails. A full Redis can refuse only the
-- first write of a script without a shebang line, so that leaves no half either.
--
-- KEYS[1] is the format version. The rest of KEYS, and ARGV, depend on ARGV[1]:
--   get     the records to read
--   end     a log
--   commit  a receipt, the checked records, the counters, and one key for each write
-- The reply is {status, seconds, microseconds, epoch, values...}.
local call, KEYS, ARGV = redis.call, KEYS, ARGV
local DONE, REPLICATED, CONFLICT, FORMAT = 0, 1, 2, 3

-- The replication id is new after every restart and every promotion, even of
-- a server that was the primary before. INFO is allowed where CONFIG is not.
local info = call('INFO', 'replication')
if not info:find('role:master', 1, true) then
  return redis.error_reply('READONLY this Redis server is a replica')
end
local _, at = info:find('master_replid:', 1, true)
local epoch = info:sub(at + 1, at + 16)
local now = call('TIME')
local reply = {DONE, now[1], now[2], epoch}

local mode, checks, adds, reads = ARGV[1], 0, 0, 1
if mode == 'commit' then
  checks, adds = ARGV[6] + 0, ARGV[7] + 0
  reads = 2 + checks + adds
elseif mode == 'get' then
  reads = #KEYS
end
local found = call('MGET', unpack(KEYS, 1, reads))

local function replyWith(status, first)
  reply[1] = status
  for i = first, reads do reply[#reply + 1] = found[i] end
  return reply
end

if found[1] and found[1] ~= ARGV[2] then return replyWith(FORMAT, 1) end
if mode == 'get' then return replyWith(DONE, 2) end
if mode == 'end' then
  local last = call('XREVRANGE', KEYS[2], '+', '-', 'COUNT', '1')[1]
  reply[5] = last and last[1] or '0-0'
  return reply
end

if info:find('state=online', 1, true) then reply[1] = REPLICATED end

-- The receipt holds the number of its sender's last commit. An equal number is
-- a command sent again after a lost reply. A lower one was given up on.
local number = ARGV[3]
if found[2] and found[2] + 0 >= number + 0 then return reply end

local holds = (ARGV[4] == '' or ARGV[4] == epoch)
  and (ARGV[5] == '' or now[1] * 1000000 + now[2] < ARGV[5] + 0)
for i = 1, checks do
  local record = found[2 + i]
  holds = holds and (record and record:sub(1, 8) or '') == ARGV[7 + i]
end
local key, arg = 3 + checks, 8 + checks
for i = 0, adds - 1 do
  local delta = ARGV[arg + 2 * i] + 0
  holds = holds and (delta <= 0 or (found[key + i] or 0) + delta <= ARGV[arg + 2 * i + 1] + 0)
end
if not holds then return replyWith(CONFLICT, 3) end

-- A write is its command, the count of its arguments, and those arguments.
local write = arg + 2 * adds
for i = reads + 1, #KEYS do
  local command, last = ARGV[write], write + 1 + ARGV[write + 1]
  if command == 'XADD' then
    -- Ids of the form 0-n leave no number out, so a reader can see a gap.
    call(command, KEYS[i], 'MAXLEN', '~', ARGV[last - 1], '0-*', epoch, ARGV[last])
  else
    call(command, KEYS[i], unpack(ARGV, write + 2, last))
  end
  write = last + 1
end
for i = 0, adds - 1 do
  local delta = ARGV[arg + 2 * i]
  if (found[key + i] or 0) + delta == 0 then
    call('DEL', KEYS[key + i])
  else
    call('INCRBY', KEYS[key + i], delta)
  end
end
call('SET', KEYS[2], number, 'EX', '600')
if not found[1] then call('SET', KEYS[1], ARGV[2]) end
return reply
