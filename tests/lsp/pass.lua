-- One pass from a finding to its fix. It prints what it saw, a line for each stage.

local function await(what, condition)
  assert(vim.wait(60000, condition, 10), 'waited in vain for ' .. what)
end

local function shown(buffer)
  local found = {}
  for _, one in ipairs(vim.diagnostic.get(buffer)) do
    local text = vim.api.nvim_buf_get_text(one.bufnr, one.lnum, one.col, one.end_lnum, one.end_col, {})
    table.insert(found, one.code .. ' ' .. text[1])
  end
  return table.concat(found, '; ')
end

local function act(title)
  vim.ui.select = function(items, options, choose)
    for _, item in ipairs(items) do
      if vim.startswith(options.format_item(item), title) then return choose(item) end
    end
  end
  vim.lsp.buf.code_action()
end

local function set_up()
  if vim.lsp.enable then return dofile('manual.lua') end
  local client = vim.lsp.start_client({ name = 'scenario', cmd = { 'scenario', 'lsp' }, root_dir = vim.fn.getcwd() })
  vim.api.nvim_create_autocmd('FileType', {
    callback = function(event) vim.lsp.buf_attach_client(event.buf, client) end,
  })
end

local function pass()
  set_up()
  vim.cmd('filetype on | edit ts/pkg/package.md | %s/Close/Lock/')
  await('the finding', function() return shown(0) ~= '' end)
  io.write(shown(0), '\n')

  act('Sync the code of foo with')
  await('the sync', function() return shown(0) == '' end)
  vim.lsp.buf.definition()
  await('the jump', function() return vim.fn.expand('%:t') == 'foo.c' end)
  io.write(vim.api.nvim_get_current_line():sub(vim.fn.col('.')), '\n')

  await('the mark', function() return shown(0):find('^step%-reworded') ~= nil end)
  act('Mark this step as reviewed')
  await('the review', function() return #vim.diagnostic.get() == 0 end)
  vim.cmd('wall')

  vim.cmd('edit ts/pkg/package.md | call cursor(3, 4)')
  vim.lsp.buf.rename('bar')
  await('the new name', function() return vim.fn.getline(3) == '## bar: Foo test' end)
  vim.cmd('wall')
end

local ok, trouble = pcall(pass)
if not ok then io.write(trouble, '\n') end
vim.cmd(ok and 'qall' or 'cquit')
