import type { INodeProperties } from 'n8n-workflow';
import { CREDENTIAL_KINDS } from './credential-types';

function pairs(name: string, displayName: string, singular: string): INodeProperties {
  return {
    displayName,
    name,
    type: 'fixedCollection',
    typeOptions: { multipleValues: true },
    placeholder: `Add ${singular}`,
    default: {},
    options: [
      {
        name: 'parameters',
        displayName: singular,
        values: [
          { displayName: 'Name', name: 'name', type: 'string', default: '', placeholder: 'Name' },
          { displayName: 'Value', name: 'value', type: 'string', default: '', placeholder: 'Value' },
        ],
      },
    ],
  };
}

const WITH_BODY = ['DELETE', 'PATCH', 'POST', 'PUT'];

function forBody(...types: string[]): Pick<INodeProperties, 'displayOptions'> {
  return { displayOptions: { show: { method: WITH_BODY, bodyType: types } } };
}

export const PROPERTIES: INodeProperties[] = [
  {
    displayName: 'Method',
    name: 'method',
    type: 'options',
    default: 'GET',
    options: [...WITH_BODY, 'GET', 'HEAD', 'OPTIONS'].sort().map((method) => ({ name: method, value: method })),
  },
  {
    displayName: 'URL',
    name: 'url',
    type: 'string',
    default: '',
    required: true,
    placeholder: 'e.g. https://api.example.com/contacts',
    description: 'The address chooses the budget, as it does for every call that Headway paces',
  },
  {
    displayName: 'Authentication',
    name: 'authentication',
    type: 'options',
    noDataExpression: true,
    default: 'none',
    options: [
      { name: 'None', value: 'none' },
      ...Object.entries(CREDENTIAL_KINDS).map(([value, { label }]) => ({ name: label, value })),
    ],
  },
  pairs('queryParameters', 'Query Parameters', 'Parameter'),
  pairs('headerParameters', 'Headers', 'Header'),
  {
    displayName: 'Body',
    name: 'bodyType',
    type: 'options',
    noDataExpression: true,
    default: 'none',
    displayOptions: { show: { method: WITH_BODY } },
    options: [
      { name: 'None', value: 'none' },
      { name: 'JSON', value: 'json' },
      { name: 'Form URL-Encoded', value: 'form' },
      { name: 'n8n Binary File', value: 'binary' },
      { name: 'Raw', value: 'raw', description: 'Text, as plain text unless a Content-Type header is set' },
    ],
  },
  { displayName: 'JSON', name: 'jsonBody', type: 'json', default: '={{ $json }}', ...forBody('json') },
  { ...pairs('bodyParameters', 'Form Fields', 'Field'), ...forBody('form') },
  {
    displayName: 'Input Data Field Name',
    name: 'inputDataFieldName',
    type: 'string',
    default: 'data',
    hint: 'The name of the input binary field containing the file to be sent',
    ...forBody('binary'),
  },
  { displayName: 'Text', name: 'rawBody', type: 'string', typeOptions: { rows: 4 }, default: '', ...forBody('raw') },
  {
    displayName: 'Options',
    name: 'options',
    type: 'collection',
    placeholder: 'Add option',
    default: {},
    options: [
      {
        displayName: 'Include Response Headers and Status',
        name: 'fullResponse',
        type: 'boolean',
        default: false,
        description: 'Whether to put out the headers and status code as well as the body',
      },
      {
        displayName: 'Timeout',
        name: 'timeout',
        type: 'number',
        typeOptions: { minValue: 1 },
        default: 300_000,
        description: 'Milliseconds to wait for the reply. Time spent waiting for the budget does not count.',
      },
    ],
  },
];
